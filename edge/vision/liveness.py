"""Watches one face for a sign of life, and for any break in which it could have been exchanged."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from edge.vision import cues
from edge.vision.eyelids import Eyelids
from edge.vision.measured_face import MeasuredFace
from edge.vision.timed_face import TimedFace

_CUES = {"blink": cues.blink, "mouth": cues.mouth, "parallax": cues.parallax}
_REMEMBERED_S, _MOST_FACES = 1.5, 48
_LONGEST_GAP_S = 0.6
_SAME_FACE = 0.7  # resemblance from one frame to the next


@dataclass(frozen=True, slots=True)
class Sign:
    cue: str
    time_s: float  # when it began
    measured_faces: list[MeasuredFace]  # the very images that showed life: whose they are is for recognition to say


class LifeWatch:
    """The last moments of one face."""

    def __init__(self, cue_names: Iterable[str]) -> None:
        self._cue_names = list(cue_names)
        self._eyelids = Eyelids() if "blink" in self._cue_names else None
        self._faces: deque[TimedFace] = deque(maxlen=_MOST_FACES)

    @property
    def yaw(self) -> float:
        """Of the latest face, in degrees."""
        return self._faces[-1].yaw

    def interrupt(self) -> None:
        self._faces.clear()

    def add(self, measured: MeasuredFace, now: float) -> bool:
        """Whether it follows the last with no break. After a break, all that went before is forgotten."""
        face = TimedFace(now, measured, self._eyelids(measured.face) if self._eyelids else (1, 1))
        last = self._faces[-1] if self._faces else None
        if last is None or face.time_s - last.time_s > _LONGEST_GAP_S or cues.resemblance(last, face) < _SAME_FACE:
            self._faces.clear()
        self._faces.append(face)
        while face.time_s - self._faces[0].time_s > _REMEMBERED_S:
            self._faces.popleft()
        return len(self._faces) > 1

    def sign(self) -> Sign | None:
        """One that the latest face has completed."""
        faces = list(self._faces)
        for name in self._cue_names:
            if shown := _CUES[name](faces):
                return Sign(name, min(face.time_s for face in shown), [face.measured for face in shown])
        return None
