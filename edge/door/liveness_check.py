"""Whether the face at the door is alive, and is the one that was recognised. Pure: the clock is an argument."""

import math
from collections import deque
from random import Random

from edge.access.challenge import Challenge, Prompt
from edge.config.door import LivenessConfig
from edge.door.decisions import Verify
from edge.pipeline.face_pipeline import TrackedFace
from edge.recognition.visit import CLEARLY_A_STRANGER
from edge.vision.liveness import LifeWatch, Sign

_SIGN_LASTS_S = 5.0
_SIGN_INTERVAL_S, _MOST_SIGNS = 0.25, 3  # speech completes one in every frame, and each costs two probes
_ASKING_FOR = {"blink": Prompt.BLINK, "mouth": Prompt.SPEAK, "parallax": Prompt.TURN_HEAD}


class LivenessCheck:
    """The signs of life that the face at the door has given, and its challenge."""

    def __init__(self, config: LivenessConfig, watch: LifeWatch, verify: Verify, chance: Random) -> None:
        self._config, self._watch, self._verify, self._chance = config, watch, verify, chance
        self.timeout_s = config.timeout_s
        self._followed: tuple[int, int] | None = None
        self._unchecked: deque[Sign] = deque(maxlen=_MOST_SIGNS)
        self._proved: tuple[str, str] | None = None  # the person, and the cue
        self._proved_at = self._sign_at = -math.inf
        self.challenge: Challenge | None = None

    @property
    def is_needed(self) -> bool:
        return self._config.mode != "off"

    @property
    def needs_challenge(self) -> bool:
        return self._config.mode == "challenge" and self.challenge is None

    @property
    def is_challenging(self) -> bool:
        return bool(self.challenge and not (self.challenge.passed or self.challenge.failed))

    @property
    def prompt(self) -> Prompt:
        if self.challenge and self.is_challenging:
            return self.challenge.prompt
        return next(prompt for cue, prompt in _ASKING_FOR.items() if cue in self._config.cues)

    def interrupt(self) -> None:
        self._watch.interrupt()
        self._forget()

    def follow(self, face: TrackedFace, now: float) -> None:
        """Call for every frame, or else `interrupt`."""
        if not self.is_needed:
            return
        if (face.track, face.visit.number) != self._followed:
            self._followed = face.track, face.visit.number
            self.interrupt()
        if not self._watch.add(face.measured, now):
            self._forget()
        if self.challenge and self.is_challenging:
            self.challenge.follow(self._watch.yaw, now)
            self._proved_at = now  # a sign from before the challenge lasts through it
        if now - self._sign_at >= _SIGN_INTERVAL_S and (sign := self._watch.sign()):
            self._unchecked.append(sign)
            self._sign_at = now

    def start_challenge(self, now: float) -> None:
        if now - self._proved_at > _SIGN_LASTS_S:
            self._proved = None
        self.challenge = Challenge(self._chance, self._watch.yaw, now)

    def cue_of(self, person_id: str, now: float) -> str | None:
        """The cue that shows this very person to be alive, if one has."""
        if self._proved and (self._proved[0] != person_id or now - self._proved_at > _SIGN_LASTS_S):
            self._proved = None
        while self._unchecked and not self._proved:
            sign = self._unchecked.pop()
            if now - sign.time_s <= _SIGN_LASTS_S:
                margins = [self._verify(face, person_id).margin for face in sign.measured_faces]
                if max(margins) >= 0 and min(margins) >= CLEARLY_A_STRANGER:
                    self._proved, self._proved_at = (person_id, sign.cue), sign.time_s
        return self._proved[1] if self._proved else None

    def _forget(self) -> None:
        self._unchecked.clear()
        self._proved = None
        if self.challenge:  # or a break would be a free way to draw another
            self.challenge.passed, self.challenge.failed = False, True
