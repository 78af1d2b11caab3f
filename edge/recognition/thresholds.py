"""The figures on which decisions rest, and those of them that ship. `tools.accuracy` measures the latter."""

import math
from dataclasses import dataclass
from pathlib import Path

import msgspec

from edge.recognition.settings import LEVELS, Security

PATH = Path(__file__).with_name("thresholds.json")


@dataclass(frozen=True, slots=True)
class Calibration:
    """The strength of evidence that a name needs."""

    threshold: float  # at the standard level
    people: int  # the largest gallery for which it holds as it is
    tenfold: float  # the rise that admits ten times fewer strangers
    widest_spread: float = 1e9  # from the median stranger to the one in a thousand
    within_visit: float = 1e9  # in the main channel, hardly any two photos from one sitting are this far apart

    def tenfolds_for(self, people: int) -> float:
        """Each further person is a further chance for a stranger to resemble somebody."""
        return max(math.log10(max(people, 1) / self.people), 0)

    def threshold_for(self, people: int, security: Security) -> float:
        return self.threshold + self.tenfold * (self.tenfolds_for(people) + LEVELS[security].tenfolds)


@dataclass(frozen=True, slots=True)
class IdentityLimits:
    """Distances in the main channel that settle whether two faces are one person's."""

    surely_same: float  # no stranger came this near to the mean of a member's samples
    surely_different: float  # few photos of a member are this remote from their other ones


@dataclass(frozen=True, slots=True)
class Shipped:
    """The figures for one choice of channels."""

    signature: str
    calibration: Calibration
    limits: IdentityLimits


def shipped() -> dict[str, Shipped]:
    """By the name of the choice."""
    return msgspec.json.decode(PATH.read_bytes(), type=dict[str, Shipped])
