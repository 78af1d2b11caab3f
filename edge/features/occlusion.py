"""Which parts of a face are covered, judged box by box."""

import math
from dataclasses import dataclass

import numpy as np

from edge.features.boxes import EYES, NOSE_AND_MOUTH, gradient_histograms
from edge.features.feature import Vector
from edge.features.fitted import fitted
from edge.vision.face import AlignedFace

# Log-odds that a box is covered.
_DOUBTFUL, _LIKELY, _COVERED = -1.0, 1.0, 3.0


@dataclass(frozen=True, slots=True)
class Cover:
    """The log-odds that each half of a face is covered."""

    eyes: float
    nose_and_mouth: float

    @property
    def is_possible(self) -> bool:
        return max(self.eyes, self.nose_and_mouth) > _DOUBTFUL

    @property
    def is_certain(self) -> bool:
        return max(self.eyes, self.nose_and_mouth) > _COVERED

    @property
    def hides_mouth(self) -> bool:
        return self.nose_and_mouth > _LIKELY

    @property
    def hides_everything(self) -> bool:
        return min(self.eyes, self.nose_and_mouth) > _COVERED


UNCOVERED = Cover(-math.inf, -math.inf)


def cover_odds(histograms: Vector) -> Vector:
    """For each box, the log-odds that cloth, a hand or the like explains it better than a face does."""
    model = fitted("cover")
    return np.asarray(np.einsum("ij,ij->i", histograms, model["weights"]) + model["bias"], np.float32)


def discount_covered(histograms: Vector) -> Vector:
    """Fade unexplained boxes into the average face's, so that two scarves are no evidence of one person."""
    weights = np.clip((_COVERED - cover_odds(histograms)) / (_COVERED - _DOUBTFUL), 0, 1)[:, None]
    return np.asarray(weights * histograms + (1 - weights) * fitted("cover")["mean"], np.float32)


def find_cover(face: AlignedFace) -> Cover:
    odds = cover_odds(gradient_histograms(face, "log"))
    return Cover(float(odds[EYES].mean()), float(odds[NOSE_AND_MOUTH].mean()))
