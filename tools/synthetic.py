"""Made-up people, as vectors, for galleries larger than any data set."""

import numpy as np

from edge.features.feature import Vector, unit
from tools.fit.statistics import Labels, class_means, made_up_people

SAMPLES = 5  # of each person


def synthetic_people(real: Vector, labels: Labels, people: int) -> Vector:
    """Unit vectors, `SAMPLES` in a row for each person, who differ and vary as the real ones do."""
    means, counts = class_means(real, labels), np.bincount(labels)[labels]
    within = ((real - means[labels]) * np.sqrt(counts / np.maximum(counts - 1, 1))[:, None])[counts > 1]
    half_within = (within / np.sqrt(2)).astype(np.float32)
    chance = np.random.default_rng(1)
    samples = made_up_people(means, people, seed=1).repeat(SAMPLES, axis=0)
    samples += half_within[chance.integers(len(within), size=len(samples))]
    samples -= half_within[chance.integers(len(within), size=len(samples))]
    return unit(samples)
