"""Decides about the person at the door, frame by frame. One stay earns at most one grant, or one for each card."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from edge.access.allowance import Allowance
from edge.access.challenge import Prompt
from edge.access.rules import Denial
from edge.config.door import DoorConfig, LivenessConfig
from edge.door.cards import WaitingCards
from edge.door.grants import Grants
from edge.door.liveness_check import LivenessCheck, margins_of
from edge.pipeline.face_pipeline import FacePipeline, TrackedFace
from edge.pipeline.nearest_face import NearestFace
from edge.recognition.visit import CLEARLY_A_STRANGER, Outcome, Verdict, Visit
from edge.vision.tracking import REMEMBERED_S

_RULES_INTERVAL_S = 1.0
_CHALLENGES, _CHALLENGES_WINDOW_S = 3, 300.0  # that fail, for each person


@dataclass(slots=True)
class _Attempt:
    """A recognised person's time at the door, which can span several visits."""

    person_id: str
    verdict: Verdict
    waiting_since: float
    seen_at: float
    ruled_at: float = -math.inf
    ruling: Denial | None = None
    is_granted: bool = False
    is_answered: bool = False
    denials: set[Denial] = field(default_factory=set)


class Doorkeeper:
    def __init__(
        self, door: DoorConfig, liveness: LivenessConfig, pipeline: FacePipeline, entrance: Grants, claims: WaitingCards
    ) -> None:
        self._needs_card, self._timeout_s = door.needs_card, liveness.timeout_s
        self._pipeline, self._entrance, self._claims = pipeline, entrance, claims
        self._subject, self._proof = NearestFace(door.reach_m), LivenessCheck(liveness)
        self._came_to_door: dict[Visit, Verdict | None] = {}  # with the verdict that was last acted on
        self._verified: dict[Visit, Verdict] = {}  # against a card's holder
        self._stays: dict[str, _Attempt] = {}
        self._challenged: _Attempt | None = None
        self._challenges: defaultdict[str, Allowance] = defaultdict(
            lambda: Allowance(_CHALLENGES, _CHALLENGES_WINDOW_S)
        )

    def step(self, faces: Sequence[TrackedFace], now: float, taken_at: float) -> Prompt:
        """`now` is on the frames' clock, and `taken_at` is monotonic. Call with no faces while there are no frames."""
        self._claims.update()
        subject = self._subject.choose(faces, now)
        if subject:
            self._came_to_door.setdefault(subject.visit, None)
            self._verify(subject, now)
        self._follow_visits(faces, subject, now)
        stay = self._stays.get(self._person_on(subject.visit) or "") if subject else None
        is_done = stay and stay.is_granted and not self._needs_card
        if subject and not is_done:
            self._proof.follow(subject, now)
        else:
            self._proof.interrupt()
        self._end_failed_challenge()
        for claim in self._claims.open.values() if subject else ():
            claim.denial = Denial.NOT_LIVE if stay and stay.person_id == claim.holder else Denial.FACE_MISMATCH
        if subject and stay and not is_done:
            return self._attend(stay, subject, now, taken_at)
        if self._claims.open:
            return Prompt.LOOK_AHEAD
        return Prompt.PRESENT_CARD if subject and self._needs_card else Prompt.NONE

    def finish(self, now: float) -> None:
        """Call once the visits have ended."""
        self._follow_visits((), None, now)
        self._follow_visits((), None, math.inf)
        for claim in list(self._claims.open.values()):
            self._claims.refuse(claim, claim.denial)

    def _verify(self, subject: TrackedFace, now: float) -> None:
        for claim in () if self._person_on(subject.visit) else self._claims.open.values():
            if verdict := claim.verify(subject, self._pipeline.recogniser, now):
                self._verified[subject.visit] = verdict

    def _naming(self, visit: Visit) -> Verdict | None:
        return visit.verdict if visit.person_id else self._verified.get(visit)

    def _person_on(self, visit: Visit) -> str | None:
        return verdict.person_id if (verdict := self._naming(visit)) else None

    def _follow_visits(self, faces: Sequence[TrackedFace], subject: TrackedFace | None, now: float) -> None:
        for visit, handled in list(self._came_to_door.items()):
            if visit.verdict and visit.verdict is not handled:
                self._came_to_door[visit] = visit.verdict
                self._take_verdict(visit.verdict, now)
            if not self._pipeline.visits.is_open(visit):
                del self._came_to_door[visit]
                self._verified.pop(visit, None)
        if subject and (naming := self._naming(subject.visit)):  # just verified, or back from the background
            self._take_verdict(naming, now)
        in_view = {
            self._person_on(face.visit) for face in (*self._subject.within_reach(faces), *filter(None, [subject]))
        }
        for stay in list(self._stays.values()):
            if stay.person_id in in_view:
                stay.seen_at = now
            elif now - stay.seen_at > REMEMBERED_S:
                del self._stays[stay.person_id]
                if not stay.is_answered and stay.person_id not in self._claims.open:
                    self._deny(stay, self._entrance.denial_for(stay.person_id) or self._what_is_missing())

    def _take_verdict(self, verdict: Verdict, now: float) -> None:
        if verdict.person_id:
            self._stays.setdefault(verdict.person_id, _Attempt(verdict.person_id, verdict, now, now))
        elif not self._needs_card:  # else a stranger has asked for nothing until there is a card
            reason = Denial.NOT_RECOGNISED if verdict.outcome is Outcome.UNKNOWN else Denial.UNASSESSED
            self._entrance.deny(reason, track=verdict.track, score=verdict.score)

    def _attend(self, stay: _Attempt, subject: TrackedFace, now: float, taken_at: float) -> Prompt:
        if now - stay.ruled_at >= _RULES_INTERVAL_S:
            stay.ruled_at, stay.ruling = now, self._entrance.denial_for(stay.person_id)
        claim = self._claims.open.get(stay.person_id)
        if stay.ruling or (self._needs_card and not claim):
            self._proof.challenge = None
            if stay.ruling and (claim or not stay.is_granted):
                self._deny(stay, stay.ruling)
            elif not stay.is_answered and now - stay.waiting_since > self._timeout_s:
                self._deny(stay, Denial.NO_CARD)
            return Prompt.NONE if stay.ruling or stay.is_granted else Prompt.PRESENT_CARD
        if self._proof.needs_challenge:
            if not self._challenges[stay.person_id].take(now):
                self._deny(stay, Denial.TOO_MANY_ATTEMPTS)
                return Prompt.NONE
            self._challenged = stay
            self._proof.start_challenge(now)
        cue = self._proof.cue_of(stay.person_id, self._pipeline.recogniser, now)
        if self._proof.is_challenging:
            stay.waiting_since = now
            if claim:
                self._claims.extend(claim)
        elif (cue or not self._proof.is_needed) and self._is_same_person(stay, subject):
            self._grant(stay, cue, now, taken_at)
            return Prompt.NONE
        elif not claim and now - stay.waiting_since > self._timeout_s:
            self._deny(stay, Denial.NOT_LIVE)  # a later sign of life still counts
        return self._proof.prompt if self._proof.is_needed else Prompt.LOOK_AHEAD

    def _is_same_person(self, stay: _Attempt, subject: TrackedFace) -> bool:
        """A visit checks its face only now and then."""
        return margins_of(stay.person_id, [subject.measured], self._pipeline.recogniser)[0] >= CLEARLY_A_STRANGER

    def _grant(self, stay: _Attempt, cue: str | None, now: float, taken_at: float) -> None:
        claim, was_challenged = self._claims.open.get(stay.person_id), self._proof.challenge is not None
        self._proof.challenge = None
        self._proof.interrupt()  # a sign of life opens the door once
        if was_challenged:
            self._challenges[stay.person_id].give_back()
        reason = self._entrance.grant(
            taken_at,
            stay.person_id,
            track=stay.verdict.track,
            score=stay.verdict.score,
            live=True if cue else None,
            cue="challenge" if was_challenged else cue,
            card_holder=claim.holder if claim else None,
        )
        if reason:
            stay.ruled_at, stay.ruling = now, reason
            self._deny(stay, reason)
            return
        stay.is_granted = stay.is_answered = True
        if claim:
            self._claims.honour(claim)

    def _end_failed_challenge(self) -> None:
        if self._challenged and self._proof.challenge and self._proof.challenge.failed:
            self._proof.challenge = None
            self._challenged.denials.discard(Denial.CHALLENGE_FAILED)  # each is worth an event
            self._deny(self._challenged, Denial.CHALLENGE_FAILED)

    def _what_is_missing(self) -> Denial:
        return Denial.NO_CARD if self._needs_card else Denial.NOT_LIVE if self._proof.is_needed else Denial.UNASSESSED

    def _deny(self, stay: _Attempt, reason: Denial) -> None:
        """Each reason once in a stay, unless it answers a card."""
        if claim := self._claims.open.get(stay.person_id):
            self._claims.refuse(claim, reason)
        elif reason not in stay.denials:
            self._entrance.deny(reason, stay.person_id, track=stay.verdict.track, score=stay.verdict.score)
        stay.denials.add(reason)
        stay.is_answered = True
