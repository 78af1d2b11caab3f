"""Decides about the person at the door, frame by frame. One attempt earns at most one grant, or one for each card.

It is a pure state machine on the frames' clock: it reads no clock or file, and only returns its decisions.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from edge.access.allowance import Allowance
from edge.access.challenge import Prompt
from edge.access.rules import Denial
from edge.config.door import DoorConfig
from edge.door.cards import PresentedCard, WaitingCards
from edge.door.decisions import Decision, Grant, Refusal, Rules, Verify
from edge.door.liveness_check import LivenessCheck
from edge.pipeline.face_pipeline import TrackedFace
from edge.pipeline.nearest_face import NearestFace, Rank
from edge.recognition.visit import CLEARLY_A_STRANGER, Outcome, Verdict, Visit
from edge.vision.tracking import REMEMBERED_S

_RULES_INTERVAL_S = 1.0
_CHALLENGES, _CHALLENGES_WINDOW_S = 3, 300.0  # that fail, for each person


@dataclass(slots=True)
class _Attempt:
    """A recognised person's time at the door, which can span several visits."""

    person_id: str
    visit: Visit  # the latest
    verdict: Verdict
    waiting_since: float
    seen_at: float
    ruled_at: float = -math.inf
    ruling: Denial | None = None
    is_granted: bool = False
    is_answered: bool = False
    denials: set[Denial] = field(default_factory=set)


class Doorkeeper:
    """The state of everybody who is at the door, and of the cards that wait for them."""

    def __init__(self, config: DoorConfig, liveness: LivenessCheck, rules: Rules, verify: Verify) -> None:
        self._needs_card, self._liveness, self._rules, self._verify = config.needs_card, liveness, rules, verify
        self._nearest = NearestFace(config.reach_m)
        self._cards = WaitingCards(config.card_window_s, rules)
        self._came_to_door: dict[Visit, Verdict | None] = {}  # with the verdict that was last acted on
        self._verified: dict[Visit, Verdict] = {}  # against a card's holder
        self._attempts: dict[str, _Attempt] = {}
        self._challenged: _Attempt | None = None
        self._challenges: defaultdict[str, Allowance] = defaultdict(
            lambda: Allowance(_CHALLENGES, _CHALLENGES_WINDOW_S)
        )
        self._decisions: list[Decision] = []
        self.prompt = Prompt.NONE  # what the visitor is asked to do

    @property
    def track_at_door(self) -> int | None:
        return self._nearest.track

    def doubt_about(self, person_id: str) -> str | None:
        """Why this person has not been found to be alive, in words."""
        return self._liveness.doubt_about(person_id)

    def step(self, faces: Sequence[TrackedFace], cards: Sequence[PresentedCard], now: float) -> list[Decision]:
        """Call for each frame, and with no faces while there are no frames."""
        for card in cards:
            self._decisions += self._cards.take_in(card)
        self._decisions += self._cards.refuse_expired(now)
        self._liveness.pass_time(now)
        face = self._nearest.choose(faces, self._rank_of, now)
        if face and not (face.visit.whereabouts.has_stopped or self._cards.by_holder):
            if face.visit.person_id:  # evidence is gathered already, in case they stop
                self._liveness.follow(face, face.visit.person_id, now)
            face = None  # somebody who is only passing has asked for nothing
        if face:
            self._came_to_door.setdefault(face.visit, face.visit.verdict if face.visit.is_fixture else None)
            self._check_against_cards(face, now)
        self._follow_visits(faces, face, now)
        self.prompt = self._attend_to(face, now) if face else self._attend_to_nobody()
        return self._take_decisions()

    def grant_failed(self, grant: Grant, reason: Denial, now: float) -> list[Decision]:
        """Call if a grant could not be carried out. Whoever is still there can then earn another."""
        attempt = self._attempts.get(grant.person_id or "")
        if attempt is None or grant.card_holder or reason not in attempt.denials:
            self._decisions.append(Refusal(reason, grant.person_id, grant.track, grant.score, grant.card_holder))
        if attempt:
            attempt.is_granted = False
            attempt.ruled_at, attempt.ruling = now, reason
            attempt.denials.add(reason)
        return self._take_decisions()

    def finish(self, now: float) -> list[Decision]:
        """Call once the visits have ended."""
        self._follow_visits((), None, now)
        self._follow_visits((), None, math.inf)
        self._decisions += self._cards.refuse_expired(math.inf)
        return self._take_decisions()

    def _take_decisions(self) -> list[Decision]:
        decisions = self._decisions
        self._decisions = []
        return decisions

    def _rank_of(self, face: TrackedFace) -> Rank:
        """A refused or motionless face gives up its place, so that no portrait or television can block the door."""
        whereabouts, person_id = face.visit.whereabouts, self._person_on(face.visit)
        attempt = self._attempts.get(person_id or "")
        is_stranger = face.visit.verdict is not None and person_id is None
        # The door is not to be opened for somebody else while a listed person stands before it.
        is_denied = bool(attempt and not attempt.is_granted and attempt.denials - {Denial.WATCH_LISTED})
        return is_stranger, is_denied, whereabouts.is_motionless, not whereabouts.has_stopped

    def _check_against_cards(self, face: TrackedFace, now: float) -> None:
        if self._person_on(face.visit):
            return
        for card in self._cards.by_holder.values():
            if verdict := card.check(face, self._verify, now):
                self._verified[face.visit] = verdict

    def _naming(self, visit: Visit) -> Verdict | None:
        return visit.verdict if visit.person_id else self._verified.get(visit)

    def _person_on(self, visit: Visit) -> str | None:
        return verdict.person_id if (verdict := self._naming(visit)) else None

    def _follow_visits(self, faces: Sequence[TrackedFace], at_door: TrackedFace | None, now: float) -> None:
        for visit, handled in list(self._came_to_door.items()):
            if visit.verdict and visit.verdict is not handled:
                self._came_to_door[visit] = visit.verdict
                self._take_verdict(visit, visit.verdict, now)
            if visit.has_ended:
                del self._came_to_door[visit]
                self._verified.pop(visit, None)
        present = {face.visit for face in self._nearest.within_reach(faces)}
        if at_door:
            present.add(at_door.visit)
            self._take_up(at_door.visit, now)
        for attempt in list(self._attempts.values()):
            visits = (visit for visit in present if self._person_on(visit) == attempt.person_id)
            if any(visit is attempt.visit or not visit.whereabouts.is_motionless for visit in visits):
                attempt.seen_at = now
            elif now - attempt.seen_at > REMEMBERED_S:
                del self._attempts[attempt.person_id]
                if not attempt.is_answered and attempt.person_id not in self._cards.by_holder:
                    self._deny(attempt, self._rules(attempt.person_id) or self._what_is_missing())

    def _take_verdict(self, visit: Visit, verdict: Verdict, now: float) -> None:
        if verdict.person_id:
            self._attempts.setdefault(verdict.person_id, _Attempt(verdict.person_id, visit, verdict, now, now))
        elif not self._needs_card:  # else a stranger has asked for nothing until there is a card
            reason = Denial.NOT_RECOGNISED if verdict.outcome is Outcome.UNKNOWN else Denial.UNASSESSED
            self._decisions.append(Refusal(reason, track=verdict.track, score=verdict.score))

    def _take_up(self, visit: Visit, now: float) -> None:
        """Gives the face at the door its attempt, as when it has just been verified, or is back from the background.

        A member's portrait begins no second attempt, and the member does not inherit the one that it has had.
        """
        naming = self._naming(visit)
        if naming is None or naming.person_id is None:
            return
        if visit.whereabouts.is_motionless and naming.person_id not in self._cards.by_holder:
            return
        attempt = self._attempts.get(naming.person_id)
        if attempt and attempt.visit is not visit and attempt.visit.may_be_fixture and not attempt.is_granted:
            del self._attempts[naming.person_id]
        self._take_verdict(visit, naming, now)
        self._attempts[naming.person_id].visit = visit

    def _attend_to_nobody(self) -> Prompt:
        self._end_failed_challenge()
        return Prompt.LOOK_AHEAD if self._cards.by_holder else Prompt.NONE

    def _attend_to(self, face: TrackedFace, now: float) -> Prompt:
        attempt = self._attempts.get(self._person_on(face.visit) or "")
        if attempt and attempt.is_granted and not self._needs_card:
            return self._attend_to_nobody()
        if attempt and attempt.is_answered and face.visit.may_be_fixture and not self._cards.by_holder:
            return self._attend_to_nobody()  # or a member's portrait would keep them in debt for good
        if attempt and not attempt.ruling:
            self._liveness.follow(face, attempt.person_id, now)
        self._end_failed_challenge()
        for card in self._cards.by_holder.values():
            is_holder = attempt is not None and attempt.person_id == card.holder
            card.denial = Denial.NOT_LIVE if is_holder else Denial.FACE_MISMATCH
        if attempt and not attempt.ruling and self._liveness.is_spoof:
            self._liveness.challenge = None
            self._deny(attempt, Denial.SPOOF)
            return Prompt.NONE
        if attempt:
            return self._apply_rules(attempt, now) or self._await_sign_of_life(attempt, face, now)
        if self._cards.by_holder:
            return Prompt.LOOK_AHEAD
        return Prompt.PRESENT_CARD if self._needs_card else Prompt.NONE

    def _apply_rules(self, attempt: _Attempt, now: float) -> Prompt | None:
        """The prompt for somebody whom the rules keep out, or who has shown no card. None for anybody else."""
        if now - attempt.ruled_at >= _RULES_INTERVAL_S:
            attempt.ruled_at, attempt.ruling = now, self._rules(attempt.person_id)
        has_card = attempt.person_id in self._cards.by_holder
        if not attempt.ruling and (has_card or not self._needs_card):
            return None
        self._liveness.challenge = None
        if attempt.ruling and (has_card or not attempt.is_granted):
            self._deny(attempt, attempt.ruling)
        elif not attempt.is_answered and now - attempt.waiting_since > self._liveness.timeout_s:
            self._deny(attempt, Denial.NO_CARD)
        return Prompt.NONE if attempt.ruling or attempt.is_granted else Prompt.PRESENT_CARD

    def _await_sign_of_life(self, attempt: _Attempt, face: TrackedFace, now: float) -> Prompt:
        liveness, card = self._liveness, self._cards.by_holder.get(attempt.person_id)
        if liveness.needs_challenge:
            if not self._challenges[attempt.person_id].take(now):
                self._deny(attempt, Denial.TOO_MANY_ATTEMPTS)
                return Prompt.NONE
            self._challenged = attempt
            liveness.start_challenge(face, now)
        if liveness.is_challenging:
            attempt.waiting_since = now
            if card:
                self._cards.extend(card, now)
        elif self._may_pass(attempt, face, now):
            self._grant(attempt)
            return Prompt.NONE
        elif not card and now - attempt.waiting_since > liveness.timeout_s and Denial.SPOOF not in attempt.denials:
            self._deny(attempt, Denial.NOT_LIVE)  # a later sign of life still counts
        return liveness.prompt(now) if liveness.is_needed else Prompt.LOOK_AHEAD

    def _may_pass(self, attempt: _Attempt, face: TrackedFace, now: float) -> bool:
        """Even with liveness off, this frame must still show the person, which a visit checks only now and then."""
        if self._liveness.is_needed:
            return self._liveness.is_live(attempt.person_id, now)
        return self._verify(face.measured, attempt.person_id).margin >= CLEARLY_A_STRANGER

    def _grant(self, attempt: _Attempt) -> None:
        cue = "movement" if self._liveness.is_needed else None
        if self._liveness.challenge:
            cue = "challenge"
            self._challenges[attempt.person_id].give_back()
        self._liveness.challenge = None
        self._liveness.start_over()  # a sign of life opens the door once
        card = self._cards.by_holder.get(attempt.person_id)
        if card:
            self._cards.honour(card)
        attempt.is_granted = attempt.is_answered = True
        attempt.visit.has_shown_life = self._liveness.is_needed
        holder = card.holder if card else None
        self._decisions.append(Grant(attempt.person_id, attempt.verdict.track, attempt.verdict.score, cue, holder))

    def _end_failed_challenge(self) -> None:
        if self._challenged and self._liveness.challenge and self._liveness.challenge.failed:
            self._liveness.challenge = None
            self._challenged.denials.discard(Denial.CHALLENGE_FAILED)  # each is worth an event
            self._deny(self._challenged, Denial.CHALLENGE_FAILED)

    def _what_is_missing(self) -> Denial:
        if self._needs_card:
            return Denial.NO_CARD
        return Denial.NOT_LIVE if self._liveness.is_needed else Denial.UNASSESSED

    def _deny(self, attempt: _Attempt, reason: Denial) -> None:
        """Each reason is given once in an attempt, unless it answers a card."""
        if card := self._cards.by_holder.get(attempt.person_id):
            self._decisions.append(self._cards.refuse(card, reason))
        elif reason not in attempt.denials:
            doubt = self.doubt_about(attempt.person_id) if reason is Denial.NOT_LIVE else None
            verdict = attempt.verdict
            self._decisions.append(Refusal(reason, attempt.person_id, verdict.track, verdict.score, detail=doubt))
        attempt.denials.add(reason)
        attempt.is_answered = True
