"""Collects the outcome of each photo tried, and sums them up."""

import math
from dataclasses import dataclass

import numpy as np

from edge.recognition.gallery import Gallery
from edge.recognition.rates import Rate, equal_error_rate, tpir_at
from edge.recognition.recogniser import Match, Recogniser
from edge.sparse.algebra import Floats

FPIRS = (0.1, 0.01, 0.001)
_RANKS = 20


@dataclass(frozen=True, slots=True)
class Summary:
    people: int
    samples: int
    probes: int
    strangers: int
    strangers_are_members_left_out: bool
    rank1: float | None
    cmc: list[float]  # the share of probes whose person is among the first 1, 2, ... candidates
    tpir_at_fpir: dict[str, float]
    calibrated: bool
    tpir: Rate | None  # this and the next two are at the configured threshold
    fpir: Rate | None
    misnamed: Rate | None
    eer: float | None
    no_face: Rate | None
    ms_per_face: float | None


class Trials:
    def __init__(self, recogniser: Recogniser, members_stand_in: bool = False) -> None:
        """Its gallery must weigh everybody."""
        self._recogniser = recogniser
        self._places = {
            person: place for place, person in enumerate(recogniser.gallery.people if recogniser.gallery else [])
        }
        self.members_stand_in = members_stand_in and len(self._places) > 1
        self.members: list[float] = []  # margins; -inf where the best candidate is wrong, or there is none
        self.strangers: list[float] = []
        self._ranks: list[float] = []
        self._misnamed = self._photos = 0
        self._seconds: list[float] = []
        self._genuine: list[float] = []
        self._impostor: list[Floats] = []

    def add(self, person: str | None, match: Match | None, seconds: float | None = None) -> None:
        """`person` is None for a stranger, `match` where no face was found, `seconds` for a repeat."""
        if seconds is not None:
            self._photos += 1
            self._seconds += [seconds] if match else []
        evidence = match.evidence if match else None
        place = self._places.get(person) if person else None
        if evidence is not None and seconds is not None:
            others = evidence.strength if place is None else np.delete(evidence.strength, place)
            self._impostor.append(others.astype(np.float32))
        if person is None:
            self.strangers.append(match.margin if match else -math.inf)
            return
        self.members.append(match.margin if match and match.candidate == person else -math.inf)
        self._misnamed += bool(match and match.person_id not in (None, person))
        if evidence is None or place is None:
            self._ranks.append(math.inf)
        else:
            self._ranks.append(int((evidence.ranking >= evidence.ranking[place]).sum()))
            self._genuine.append(evidence.strength[place])

    def summary(self) -> Summary:
        members, strangers, ranks = np.array(self.members), np.array(self.strangers), np.array(self._ranks)
        impostor = np.concatenate([np.empty(0, np.float32), *self._impostor])
        cmc = [float(np.mean(ranks <= rank)) for rank in range(1, min(len(self._places), _RANKS) + 1) if len(ranks)]
        gallery = self._recogniser.gallery
        # A rate cannot be read off fewer strangers than it takes to see one error.
        fpirs = [fpir for fpir in FPIRS if len(members) and fpir * len(strangers) >= 1]
        return Summary(
            people=len(self._places),
            samples=len(gallery.labels) if isinstance(gallery, Gallery) else 0,
            probes=len(members),
            strangers=len(strangers),
            strangers_are_members_left_out=self.members_stand_in,
            rank1=cmc[0] if cmc else None,
            cmc=cmc,
            tpir_at_fpir={f"{fpir:g}": tpir_at(members, strangers, fpir) for fpir in fpirs},
            calibrated=self._recogniser.is_calibrated,
            tpir=Rate.measured(int((members >= 0).sum()), len(members)),
            fpir=Rate.measured(int((strangers >= 0).sum()), len(strangers)),
            misnamed=Rate.measured(self._misnamed, len(members)),
            eer=equal_error_rate(np.array(self._genuine), impostor) if self._genuine and len(impostor) else None,
            no_face=Rate.measured(self._photos - len(self._seconds), self._photos),
            ms_per_face=1000 * float(np.median(self._seconds)) if self._seconds else None,
        )
