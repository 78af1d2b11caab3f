"""Which new faces may join a person's samples, and which samples are worth keeping."""

import math

import numpy as np

from edge.features.feature import Vector
from edge.recognition.profile import USUAL_SAMPLES, Calibration

MAX_SAMPLES = 12
_NEAR_COPY = 0.06  # distance in the main channel, in which strangers are about 1.4 apart


def misfits(stored: Vector, new: Vector, calibration: Calibration) -> set[int]:
    """The new faces that show somebody else than the stored ones do or, with none stored, than most do."""
    if len(stored):
        return {row for row, vector in enumerate(new) if _remoteness(vector, stored, calibration) > 1}
    kept = list(range(len(new)))
    while len(kept) > 1:
        remoteness = [_remoteness(new[row], new[[r for r in kept if r != row]], calibration) for row in kept]
        if max(remoteness) <= 1:
            break
        del kept[int(np.argmax(remoteness))]
    has_majority = 2 * len(kept) > len(new)
    return set(range(len(new))) - set(kept if has_majority else ())


def double_of(vector: Vector, means: Vector, calibration: Calibration) -> int | None:
    """The row of the person, if any, whose face this surely is."""
    distances = np.linalg.norm(means - vector, axis=1)
    return int(distances.argmin()) if len(means) and distances.min() < calibration.surely_same else None


def is_near_copy(vector: Vector, others: Vector) -> bool:
    return bool((np.linalg.norm(others - vector, axis=1) < _NEAR_COPY).any())


def most_varied(vectors: Vector, limit: int) -> list[int]:
    """Rows to keep. Of the two most alike, the older (earlier) goes, until few enough are left."""
    kept = np.ones(len(vectors), bool)
    squared = np.einsum("ij,ij->i", vectors, vectors)
    distances = squared[:, None] + squared - 2 * vectors @ vectors.T
    np.fill_diagonal(distances, np.inf)
    for _ in range(len(vectors) - limit):
        older = min(np.unravel_index(distances.argmin(), distances.shape))
        kept[older] = False
        distances[older] = distances[:, older] = np.inf
    return list(map(int, np.flatnonzero(kept)))


def _remoteness(vector: Vector, others: Vector, calibration: Calibration) -> float:
    """Above 1 if the face is surely not the others'."""
    # The mean of few samples is itself noisy, and so further from the person's other faces.
    allowance = math.sqrt((1 + 1 / len(others)) / (1 + 1 / USUAL_SAMPLES))
    return float(np.linalg.norm(vector - others.mean(axis=0))) / (allowance * calibration.surely_different)
