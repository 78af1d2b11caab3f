"""Error rates of an open-set trial."""

import math
from dataclasses import dataclass

import numpy as np

from edge.sparse.algebra import Floats

_Z_95 = 1.96


@dataclass(frozen=True, slots=True)
class Rate:
    """With Wilson's 95% interval, which takes the trials as independent. Frames of one sitting are not."""

    count: int
    of: int
    rate: float
    low: float
    high: float

    @classmethod
    def measured(cls, count: int, of: int) -> "Rate | None":
        if of == 0:
            return None
        centre = (count + _Z_95**2 / 2) / (of + _Z_95**2)
        half = _Z_95 * math.sqrt(count * (of - count) / of + _Z_95**2 / 4) / (of + _Z_95**2)
        return cls(count, of, count / of, max(centre - half, 0), min(centre + half, 1))


def threshold_at(strangers: Floats, rate: float) -> float:
    """The lowest value that at most this share of the strangers exceed."""
    return float(np.sort(strangers)[::-1][min(int(rate * len(strangers) + 1e-9), len(strangers) - 1)])


def tpir_at(members: Floats, strangers: Floats, fpir: float) -> float:
    """`members` holds -inf for a probe with no face, or whose best candidate is the wrong person."""
    return float(np.mean(members > threshold_at(strangers, fpir)))


def trade_off(genuine: Floats, impostor: Floats) -> tuple[Floats, Floats]:
    """(false accepts, false rejects) as the threshold rises through every genuine value."""
    thresholds = np.append(np.unique(genuine[np.isfinite(genuine)]), np.inf)
    accepts = 1 - np.searchsorted(np.sort(impostor), thresholds) / len(impostor)
    return accepts, np.searchsorted(np.sort(genuine), thresholds) / len(genuine)


def equal_error_rate(genuine: Floats, impostor: Floats) -> float:
    return float(np.maximum(*trade_off(genuine, impostor)).min())
