"""Which parts of a face are covered, judged box by box."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from edge.features.boxes import EYES, NOSE_AND_MOUTH, gradient_histograms
from edge.features.feature import Vector
from edge.features.fitted import fitted
from edge.vision.face import AlignedFace

# Log-odds that a box is covered.
_DOUBTFUL, _COVERED = -1.0, 3.0


class View(StrEnum):
    """The part of the face that is compared."""

    WHOLE = "whole"
    ABOVE_MASK = "above_mask"
    AROUND_EYES = "around_eyes"


@dataclass(frozen=True, slots=True)
class Cover:
    rest: View  # what is left to compare: all of it, if nothing seems covered
    certain: bool
    nothing_left: bool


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
    eyes, lower = float(odds[EYES].mean()), float(odds[NOSE_AND_MOUTH].mean())
    rest = View.AROUND_EYES if eyes > lower else View.ABOVE_MASK
    worst = max(eyes, lower)
    return Cover(rest if worst > _DOUBTFUL else View.WHOLE, worst > _COVERED, min(eyes, lower) > _COVERED)
