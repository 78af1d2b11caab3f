"""Whether the face at the door is alive, and is the one that was recognised. Pure: the clock is an argument."""

import math
from random import Random

from edge.access.challenge import Challenge, Prompt
from edge.config.door import LivenessConfig
from edge.door.decisions import Verify
from edge.door.life_tally import LifeTally
from edge.pipeline.face_pipeline import TrackedFace
from edge.recognition.visit import CLEARLY_A_STRANGER
from edge.vision.liveness import LifeWatch

_OBSERVATION_INTERVAL_S = 0.19  # frames that are closer together say the same
_LONGEST_GAP_S, _LONGEST_GAP_IN_CHALLENGE_S = 1.5, 0.6
_DEBT_LASTS_S = 300.0
_PROMPT_AFTER_S = 2.0


class LivenessCheck:
    """Gathers evidence from the frames that are recognised as the person at the door, and runs the challenge."""

    def __init__(self, config: LivenessConfig, watch: LifeWatch | None, verify: Verify, chance: Random) -> None:
        """With liveness turned off, there is no `watch`."""
        self._watch, self._verify, self._chance = watch, verify, chance
        self._asks_challenge = config.mode == "challenge"
        self._tallies: dict[str, LifeTally] = {}  # by person
        self._person_id: str | None = None
        self._tally = LifeTally()
        self._since = self._followed_at = self._tried_at = self._recognised_at = -math.inf
        self.timeout_s = config.timeout_s
        self.challenge: Challenge | None = None

    @property
    def is_needed(self) -> bool:
        return self._watch is not None

    @property
    def needs_challenge(self) -> bool:
        return self._asks_challenge and self.challenge is None

    @property
    def is_challenging(self) -> bool:
        return bool(self.challenge and not (self.challenge.passed or self.challenge.failed))

    @property
    def is_spoof(self) -> bool:
        return self._tally.is_spoof

    def is_live(self, person_id: str, now: float) -> bool:
        """Whether this very frame has completed the evidence that this person is alive."""
        return person_id == self._person_id and self._tally.is_live and self._tally.updated_at == now

    def doubt_about(self, person_id: str) -> str | None:
        return self._tallies[person_id].doubt if person_id in self._tallies else None

    def prompt(self, now: float) -> Prompt:
        if self.challenge and self.is_challenging:
            return self.challenge.prompt
        return Prompt.TURN_HEAD if now - self._since >= _PROMPT_AFTER_S else Prompt.NONE

    def follow(self, face: TrackedFace, person_id: str, now: float) -> None:
        """Call for each frame that has this person at the door, after `pass_time`."""
        if self._watch is None:
            return
        if person_id != self._person_id:
            self._begin(person_id, now)
        self._followed_at = now
        if self.challenge and self.is_challenging:
            self.challenge.follow(face.landmarks.yaw, now)
        if now - self._tried_at < _OBSERVATION_INTERVAL_S:
            return
        self._tried_at = now
        match = self._verify(face.measured, person_id)
        if match.margin >= 0:
            self._recognised_at = now
            self._tally.add(self._watch.observe(face.image, face.landmarks, face.measured, now), now)
        elif match.margin < CLEARLY_A_STRANGER and not match.refusal:
            self.start_over()

    def pass_time(self, now: float) -> None:
        """Call for every frame. A short gap is bridged, since each frame that counts is recognised by itself."""
        if now - self._followed_at > _LONGEST_GAP_IN_CHALLENGE_S:
            self._fail_challenge()
        if now - self._recognised_at > _LONGEST_GAP_S:
            self.start_over()
            self._recognised_at = now
        if now - self._followed_at > _LONGEST_GAP_S:
            self._person_id = None

    def start_challenge(self, face: TrackedFace, now: float) -> None:
        self.challenge = Challenge(self._chance, face.landmarks.yaw, now)

    def start_over(self) -> None:
        self._tally.drop_credit()
        if self._watch:
            self._watch.forget()
        self._fail_challenge()

    def _begin(self, person_id: str, now: float) -> None:
        self.start_over()
        self._tallies = {
            whose: tally for whose, tally in self._tallies.items() if now - tally.updated_at < _DEBT_LASTS_S
        }
        self._tally = self._tallies.setdefault(person_id, LifeTally())
        self._person_id = person_id
        self._since = self._recognised_at = now

    def _fail_challenge(self) -> None:
        if self.challenge:  # or a break would be a free way to draw another
            self.challenge.passed = False
            self.challenge.failed = True
