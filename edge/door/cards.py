"""Cards and PINs that have been presented, each waiting for its holder's face. Pure: the clock is an argument."""

from collections import defaultdict
from dataclasses import dataclass

from edge.access.allowance import Allowance
from edge.access.rules import Denial
from edge.door.decisions import Refusal, Rules, Verify
from edge.pipeline.face_pipeline import TrackedFace
from edge.recognition.visit import MatchedProbe, Verdict, Visit
from edge.vision.quality import TO_RECOGNISE

_TRIES, _TRIES_WINDOW_S = 5, 60.0  # that let nobody in, at each reader
_COMPLAINT_INTERVAL_S = 10.0


@dataclass(frozen=True, slots=True)
class PresentedCard:
    """A number as it came from a reader."""

    holder: str | None  # None if it belongs to nobody
    reader: str
    time_s: float


@dataclass(slots=True)
class WaitingCard:
    """The card of somebody who may enter, until their face is seen or its time runs out."""

    holder: str
    reader: str
    until: float
    denial: Denial = Denial.NO_FACE  # should it run out as things stand
    _probes: Visit | None = None

    def check(self, face: TrackedFace, verify: Verify, now: float) -> Verdict | None:
        """Whether this face is the holder's, by the rule that names a visitor but one to one. Among thousands of
        people, that passes faces which a search would not."""
        tries = self._probes.tries if self._probes else 0
        if self._probes is None or self._probes.number != face.visit.number:
            self._probes = Visit(face.visit.number, now)
            self._probes.tries = tries
        if self._probes.wants_probe(now) and not face.measured.quality.flaw(TO_RECOGNISE):
            self._probes.add(MatchedProbe(verify(face.measured, self.holder), None, is_good=False), now)
        return self._probes.identification()


class WaitingCards:
    """The cards that are waiting, and the limit on guessing numbers."""

    def __init__(self, window_s: float, rules: Rules) -> None:
        self._window_s, self._rules = window_s, rules
        self._tries: defaultdict[str, Allowance] = defaultdict(lambda: Allowance(_TRIES, _TRIES_WINDOW_S))
        self._complaints = Allowance(1, _COMPLAINT_INTERVAL_S)
        self.by_holder: dict[str, WaitingCard] = {}

    def take_in(self, card: PresentedCard) -> list[Refusal]:
        if not self._tries[card.reader].take(card.time_s):
            return [Refusal(Denial.TOO_MANY_ATTEMPTS)] if self._complaints.take(card.time_s) else []
        if card.holder is None:
            return [Refusal(Denial.UNKNOWN_CARD)]
        if reason := self._rules(card.holder):
            return [Refusal(reason, card_holder=card.holder)]
        self.by_holder[card.holder] = WaitingCard(card.holder, card.reader, card.time_s + self._window_s)
        return []

    def refuse_expired(self, now: float) -> list[Refusal]:
        return [self.refuse(card, card.denial) for card in list(self.by_holder.values()) if now > card.until]

    def extend(self, card: WaitingCard, now: float) -> None:
        card.until = now + self._window_s

    def honour(self, card: WaitingCard) -> None:
        del self.by_holder[card.holder]
        self._tries[card.reader].give_back()

    def refuse(self, card: WaitingCard, reason: Denial) -> Refusal:
        """The holder is named only if it was their face."""
        del self.by_holder[card.holder]
        person_id = card.holder if card.denial is Denial.NOT_LIVE else None
        return Refusal(reason, person_id, card_holder=card.holder)
