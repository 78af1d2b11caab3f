"""Which new faces may join a person's samples, and which samples are worth keeping."""

import math

import numpy as np

from edge.features.feature import Vector, unit
from edge.recognition.channel import Channel
from edge.recognition.thresholds import IdentityLimits

_LONE_SHARE = 0.4  # of a squared distance, put down to a lone sample's own oddity
_NEAR_COPY = 0.06  # distance in the main channel, in which strangers are about 1.4 apart


def misfits(channel: Channel, stored: Vector, new: Vector, limit: float) -> set[int]:
    """The new faces that show somebody else than the stored ones do or, with none stored, than most do."""
    if len(stored):
        return {row for row, vector in enumerate(new) if remoteness(channel, vector, stored) > limit}
    if len(new) < 2:
        return set()
    # The bare majority around the most central face stands for the person, if it agrees with itself.
    distances = _squared_distances(new)
    core = np.argsort(distances[np.sort(distances)[:, len(new) // 2].argmin()])[: len(new) // 2 + 1]
    odd = {row for row, vector in enumerate(new) if remoteness(channel, vector, new[core[core != row]]) > limit}
    return set(range(len(new))) if 2 * len(odd) >= len(new) else odd


def remoteness(channel: Channel, vector: Vector, samples: Vector) -> float:
    """The distance to the samples' mean, less the part that comes of that mean's own uncertainty."""
    if channel.is_learned:  # whose means count only by their direction
        return float(np.linalg.norm(vector - unit(samples.mean(axis=0))))
    squared = float(np.sum((vector - samples.mean(axis=0)) ** 2))
    uncertainty = samples.var(axis=0, ddof=1).sum() / len(samples) if len(samples) > 1 else _LONE_SHARE * squared
    return math.sqrt(max(squared - uncertainty, 0))


def double_of(vector: Vector, means: Vector, limits: IdentityLimits) -> int | None:
    """The row of the person, if any, whose face this surely is."""
    squared = np.einsum("ij,ij->i", means, means) - 2 * (means @ vector) + vector @ vector
    return int(squared.argmin()) if len(means) and squared.min() < limits.surely_same**2 else None


def is_near_copy(vector: Vector, others: Vector) -> bool:
    return bool((np.linalg.norm(others - vector, axis=1) < _NEAR_COPY).any())


def most_varied(vectors: Vector, limit: int) -> list[int]:
    """Rows to keep. Of the two most alike, the older (earlier) goes, until few enough are left."""
    kept = np.ones(len(vectors), bool)
    distances = _squared_distances(vectors)
    np.fill_diagonal(distances, np.inf)
    for _ in range(len(vectors) - limit):
        older = min(np.unravel_index(distances.argmin(), distances.shape))
        kept[older] = False
        distances[older] = distances[:, older] = np.inf
    return list(map(int, np.flatnonzero(kept)))


def _squared_distances(vectors: Vector) -> Vector:
    squared = np.einsum("ij,ij->i", vectors, vectors)
    return np.asarray(squared[:, None] + squared - 2 * vectors @ vectors.T, np.float32)
