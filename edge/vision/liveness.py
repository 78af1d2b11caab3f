"""Watches one face for a sign of life, and for any break in which it could have been exchanged."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from edge.vision import cues
from edge.vision.moment import Moment
from edge.vision.sighting import Sighting

_CUES = {"blink": cues.blink, "mouth": cues.mouth, "parallax": cues.parallax}
_REMEMBERED_S, _MOST_MOMENTS = 1.5, 48
_LONGEST_GAP_S = 0.6
_SAME_FACE = 0.7  # resemblance from one frame to the next


@dataclass(frozen=True, slots=True)
class Sign:
    cue: str
    time_s: float  # when it began
    sightings: list[Sighting]  # the very images that showed life: whose they are is for recognition to say


class LifeWatch:
    def __init__(self, cue_names: Iterable[str]) -> None:
        self._cue_names = list(cue_names)
        self._moments: deque[Moment] = deque(maxlen=_MOST_MOMENTS)

    def interrupt(self) -> None:
        self._moments.clear()

    def add(self, moment: Moment) -> bool:
        """Whether it follows the last with no break. After a break, all that went before is forgotten."""
        last = self._moments[-1] if self._moments else None
        if last is None or moment.time_s - last.time_s > _LONGEST_GAP_S or cues.resemblance(last, moment) < _SAME_FACE:
            self._moments.clear()
        self._moments.append(moment)
        while moment.time_s - self._moments[0].time_s > _REMEMBERED_S:
            self._moments.popleft()
        return len(self._moments) > 1

    def sign(self) -> Sign | None:
        """One that the latest moment has completed."""
        moments = list(self._moments)
        for name in self._cue_names:
            if shown := _CUES[name](moments):
                return Sign(name, min(moment.time_s for moment in shown), [moment.sighting for moment in shown])
        return None
