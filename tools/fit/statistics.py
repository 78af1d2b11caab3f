"""The statistics that the fits share. Vectors are rows."""

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from edge.features.feature import Vector

Labels = NDArray[np.intp]  # each row's person, counted from 0

_MIXTURE_PARTS = 12
_FEWEST_PEOPLE_IN_A_PART = 15
_POOLED_VARIANCE = 0.15  # share of each part's covariance that is everybody's


def leading_axes(rows: Vector, count: int) -> Vector:
    return np.asarray(np.linalg.eigh(rows.T.astype(float) @ rows)[1][:, ::-1][:, :count].T, np.float32)


def class_means(rows: Vector, labels: Labels) -> Vector:
    return np.array([rows[labels == label].mean(axis=0) for label in range(labels.max() + 1)])


def whitening(rows: Vector, labels: Labels, ridge: float) -> Vector:
    """The projection that shrinks each direction by how much one person's vectors vary along it.

    `ridge` is added to those variances, as a multiple of their mean.
    """
    within = rows - class_means(rows, labels)[labels]
    variances, directions = np.linalg.eigh(within.T.astype(float) @ within / len(within))
    return np.asarray(directions / np.sqrt(variances + ridge * variances.mean()), np.float32)


def made_up_people(people: Vector, count: int, seed: int = 0) -> Vector:
    """Random draws from a Gaussian mixture of the people's means, so that none is anybody's template."""
    parts = KMeans(_MIXTURE_PARTS, n_init=4, random_state=0).fit_predict(people)
    centres = class_means(people, parts)
    deviations = people - centres[parts]
    large = [part for part in range(_MIXTURE_PARTS) if (parts == part).sum() >= _FEWEST_PEOPLE_IN_A_PART]
    chance = np.random.default_rng(seed)

    def draws(rows: Vector, count: int) -> Vector:
        return np.asarray(
            chance.standard_normal((count, len(rows)), np.float32) @ rows / np.sqrt(len(rows)), np.float32
        )

    # Each part gets as many draws as any other, since it is small groups that a network tells apart worst.
    made_up = np.empty((count, people.shape[1]), np.float32)
    for place, part in enumerate(large):
        share = made_up[place :: len(large)]
        own, pooled = draws(deviations[parts == part], len(share)), draws(deviations, len(share))
        share[:] = centres[part] + np.sqrt(1 - _POOLED_VARIANCE) * own + np.sqrt(_POOLED_VARIANCE) * pooled
    return made_up
