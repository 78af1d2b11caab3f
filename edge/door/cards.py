"""Cards and PINs that have been presented, each waiting for its holder's face."""

import time
from collections import defaultdict, deque
from dataclasses import dataclass

from edge.access.allowance import Allowance
from edge.access.cards import clean_card
from edge.access.rules import Denial
from edge.door.grants import Grants
from edge.errors import UsageError
from edge.pipeline.face_pipeline import TrackedFace
from edge.recognition.probe import Probe
from edge.recognition.recogniser import Recogniser
from edge.recognition.visit import MatchedProbe, Verdict, Visit
from edge.store.cards import Cards
from edge.vision.quality import TO_RECOGNISE

_TRIES, _TRIES_WINDOW_S = 5, 60.0  # that let nobody in, at each reader
_MOST_WAITING = 32


@dataclass(slots=True)
class WaitingCard:
    holder: str
    reader: str
    until: float
    denial: Denial = Denial.NO_FACE  # should it run out as things stand
    _probes: Visit | None = None

    def verify(self, face: TrackedFace, recogniser: Recogniser, now: float) -> Verdict | None:
        """One to one, by the rule that names a visitor. Among thousands, it passes faces that a search would not."""
        tries = self._probes.tries if self._probes else 0
        if self._probes is None or self._probes.number != face.visit.number:
            self._probes = Visit(face.visit.number, now)
            self._probes.tries = tries
        if self._probes.wants_probe(now) and not face.measured.quality.flaw(TO_RECOGNISE):
            match = recogniser.verify(Probe(recogniser.profile, face.measured.face), None, self.holder)
            self._probes.add(MatchedProbe(match, None, is_good=False), now)
        return self._probes.identification()


class WaitingCards:
    """Only `present` may be called from other threads."""

    def __init__(self, cards: Cards, entrance: Grants, window_s: float) -> None:
        self._cards, self._entrance, self._window_s = cards, entrance, window_s
        self._presented: deque[tuple[str, str, float]] = deque(maxlen=_MOST_WAITING)
        self._tries: defaultdict[str, Allowance] = defaultdict(lambda: Allowance(_TRIES, _TRIES_WINDOW_S))
        self._complaints = Allowance(1, 10)
        self.open: dict[str, WaitingCard] = {}

    def present(self, number: str, reader: str) -> None:
        self._presented.append((number, reader, time.monotonic()))

    def update(self) -> None:
        while self._presented:
            self._take_in(*self._presented.popleft())
        for claim in list(self.open.values()):
            if time.monotonic() > claim.until:
                self.refuse(claim, claim.denial)

    def extend(self, claim: WaitingCard) -> None:
        claim.until = time.monotonic() + self._window_s

    def honour(self, claim: WaitingCard) -> None:
        del self.open[claim.holder]
        self._tries[claim.reader].give_back()

    def refuse(self, claim: WaitingCard, reason: Denial) -> None:
        """The holder is named only if it was their face."""
        del self.open[claim.holder]
        person_id = claim.holder if claim.denial is Denial.NOT_LIVE else None
        self._entrance.deny(reason, person_id, card_holder=claim.holder)

    def _take_in(self, number: str, reader: str, presented_at: float) -> None:
        if not self._tries[reader].take(presented_at):
            if self._complaints.take(presented_at):
                self._entrance.deny(Denial.TOO_MANY_ATTEMPTS)
            return
        try:
            holder = self._cards.holder(clean_card(number))
        except UsageError:
            holder = None
        if holder is None:
            self._entrance.deny(Denial.UNKNOWN_CARD)
        elif reason := self._entrance.denial_for(holder):
            self._entrance.deny(reason, card_holder=holder)
        else:
            self.open[holder] = WaitingCard(holder, reader, presented_at + self._window_s)
