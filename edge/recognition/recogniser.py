"""The open-set decision for one image: this person, or nobody."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.recognition.evidence import AnyGallery, Evidence
from edge.recognition.probe import Probe
from edge.recognition.profile import Description, Profile
from edge.recognition.settings import Security
from edge.recognition.thresholds import Calibration
from edge.vision.quality import Flaw

MIN_CONCENTRATION = 0.15
_MIN_LEAD = 1.0  # over the runner-up, in tenfolds
_CLOSE_CALL = 1.0  # tenfolds from the threshold, within which a thorough description is worth its time
_REFUSED = -0.01
# Only to rank faces by until there is a calibration. It names nobody.
_PROVISIONAL = Calibration(threshold=0.5, people=100, tenfold=0.1)


@dataclass(frozen=True, slots=True)
class Match:
    candidate: str | None  # the id of the person most like this face, whether or not like enough
    margin: float  # above the threshold, in tenfolds: with each, a stranger is about ten times less likely
    refusal: str | None = None  # why the margin was held below 0
    evidence: Evidence | None = None

    @property
    def person_id(self) -> str | None:
        return self.candidate if self.margin >= 0 else None

    @property
    def score(self) -> float:
        return score_of(self.margin)

    def refused(self, reason: str) -> "Match":
        return replace(self, margin=min(self.margin, _REFUSED), refusal=self.refusal or reason)


def score_of(margin: float) -> float:
    """From 0 to 1, and 0.5 at the threshold. The odds double with each tenfold."""
    return round(0.5 + 0.5 * math.tanh(margin * math.log(2) / 2), 6)


class Recogniser:
    def __init__(
        self,
        profile: Profile,
        gallery: AnyGallery | None,
        security: Security = "standard",
        calibration: Calibration | None = None,
        floors: Sequence[Calibration] = (),
    ) -> None:
        """`calibration` stands in where the profile has none. `floors` can only raise the thresholds."""
        self.profile, self.gallery = profile, gallery
        self.is_calibrated = bool(profile.calibration or calibration)
        self.calibration = profile.calibration or calibration or _PROVISIONAL
        people = len(gallery.people) if gallery else 0
        self.threshold = max(each.threshold_for(people, security) for each in (self.calibration, *floors))
        # In a one-to-one check, the other members are no further chances for an impostor.
        size_tenfolds = self.calibration.tenfolds_for(people) if profile.calibration else 0
        self._threshold_one_to_one = self.threshold - size_tenfolds * self.calibration.tenfold

    def match(self, probe: Probe, flaw: Flaw | None = None, without: str | None = None) -> Match:
        """Who this is, among everybody. `without` is a person to leave out."""
        return self._match(probe, flaw, self.threshold, without)

    def verify(self, probe: Probe, flaw: Flaw | None, person_id: str) -> Match:
        """Whether this is the given person. The others still compete, so a member cannot pass as a look-alike."""
        match = self._match(probe, flaw, self._threshold_one_to_one, None)
        if match.candidate == person_id or match.evidence is None:
            return match
        if person_id not in match.evidence.people:  # not on the shortlist, or enrolled a moment ago
            return Match(person_id, -math.inf)
        strength = match.evidence.strength[match.evidence.people.index(person_id)]
        margin = self._margin(strength, self._threshold_one_to_one)
        return replace(match, candidate=person_id, margin=min(margin, _REFUSED))

    def _match(self, probe: Probe, flaw: Flaw | None, threshold: float, without: str | None) -> Match:
        match = self._decide(probe.quick_description, threshold, without)
        if abs(match.margin) < _CLOSE_CALL:
            match = self._decide(probe.thorough_description, threshold, without)
        # A network recognises half a face. The other channels do not.
        if probe.cover.hides_everything if self.profile.main_channel.is_learned else probe.cover.is_certain:
            match = match.refused(Flaw.COVERED)
        if flaw:
            match = match.refused(flaw)
        return match if self.is_calibrated else match.refused("uncalibrated")

    def _decide(self, description: Description, threshold: float, without: str | None) -> Match:
        if self.gallery is None:
            return Match(None, -math.inf)
        evidence = self.gallery.weigh(description, without)
        best = evidence.candidate
        match = Match(evidence.people[best], self._margin(evidence.strength[best], threshold), None, evidence)
        return match.refused("ambiguous") if match.margin >= 0 and not self._is_clear(evidence) else match

    def _is_clear(self, evidence: Evidence) -> bool:
        strength, best, limits = evidence.strength, evidence.candidate, self.profile.limits
        lead = strength[best] - np.delete(strength, best).max(initial=-np.inf)
        # The code may give all the weight to one of two twins, so the other's distance is checked as well.
        has_double = limits is not None and (np.delete(evidence.distances, best) < limits.surely_same).any()
        is_concentrated = evidence.concentration >= MIN_CONCENTRATION
        return bool(lead >= _MIN_LEAD * self.calibration.tenfold and is_concentrated and not has_double)

    def _margin(self, strength: float, threshold: float) -> float:
        return float((strength - threshold) / self.calibration.tenfold)
