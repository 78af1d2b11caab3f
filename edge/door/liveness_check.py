"""Proof that the face at the door is alive, and that the live face is the one that was recognised."""

import math
import random
from collections import deque
from collections.abc import Sequence

from edge.access.challenge import Challenge, Prompt
from edge.config.door import LivenessConfig
from edge.pipeline.face_pipeline import TrackedFace
from edge.recognition.probe import Probe
from edge.recognition.recogniser import Recogniser
from edge.recognition.visit import CLEARLY_A_STRANGER
from edge.vision.eyelids import Eyelids
from edge.vision.liveness import LifeWatch, Sign
from edge.vision.measured_face import MeasuredFace
from edge.vision.quality import TO_RECOGNISE
from edge.vision.timed_face import TimedFace

_SIGN_LASTS_S = 5.0
_SIGN_INTERVAL_S, _MOST_SIGNS = 0.25, 3  # speech completes one in every frame, and each costs two looks
_ASKING_FOR = {"blink": Prompt.BLINK, "mouth": Prompt.SPEAK, "parallax": Prompt.TURN_HEAD}


class LivenessCheck:
    def __init__(self, config: LivenessConfig) -> None:
        self._config, self._watch = config, LifeWatch(config.cues)
        self._eyelids = Eyelids() if "blink" in config.cues and self.is_needed else None
        self._chance = random.SystemRandom()
        self._followed: tuple[int, int] | None = None
        self._unchecked: deque[Sign] = deque(maxlen=_MOST_SIGNS)
        self._proved: tuple[str, str] | None = None  # the person, and the cue
        self._proved_at = self._sign_at = -math.inf
        self._yaw = 0.0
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
        moment = TimedFace(now, face.measured, self._eyelids(face.measured.face) if self._eyelids else (1, 1))
        if not self._watch.add(moment):
            self._forget()
        self._yaw = moment.yaw
        if self.challenge and self.is_challenging:
            self.challenge.follow(moment.yaw, now)
            self._proved_at = now  # a sign from before the challenge lasts through it
        if now - self._sign_at >= _SIGN_INTERVAL_S and (sign := self._watch.sign()):
            self._unchecked.append(sign)
            self._sign_at = now

    def start_challenge(self, now: float) -> None:
        if now - self._proved_at > _SIGN_LASTS_S:
            self._proved = None
        self.challenge = Challenge(self._chance, self._yaw, now)

    def cue_of(self, person_id: str, recogniser: Recogniser, now: float) -> str | None:
        """The cue that shows this very person to be alive, if one has."""
        if self._proved and (self._proved[0] != person_id or now - self._proved_at > _SIGN_LASTS_S):
            self._proved = None
        while self._unchecked and not self._proved:
            sign = self._unchecked.pop()
            if now - sign.time_s <= _SIGN_LASTS_S:
                margins = margins_of(person_id, sign.measured_faces, recogniser)
                if max(margins) >= 0 and min(margins) >= CLEARLY_A_STRANGER:
                    self._proved, self._proved_at = (person_id, sign.cue), sign.time_s
        return self._proved[1] if self._proved else None

    def _forget(self) -> None:
        self._unchecked.clear()
        self._proved = None
        if self.challenge:  # or a break would be a free way to draw another
            self.challenge.passed, self.challenge.failed = False, True


def margins_of(person_id: str, measured_faces: Sequence[MeasuredFace], recogniser: Recogniser) -> list[float]:
    return [
        recogniser.verify(Probe(recogniser.profile, seen.face), seen.quality.flaw(TO_RECOGNISE), person_id).margin
        for seen in measured_faces
    ]
