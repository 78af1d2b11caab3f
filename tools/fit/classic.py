"""The arrays of the channels that need no network, and of the classifier that finds covers."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
from sklearn.linear_model import LogisticRegression
from tqdm import tqdm

from edge.features.boxes import gradient_histograms
from edge.features.constraint import Conditions, ConstraintGradients
from edge.features.feature import Feature, Vector, unit
from edge.features.geometry import Geometry
from edge.features.lighting import grey, shading
from edge.features.pixels import RandomFace
from edge.recognition.settings import DEFAULT_DIM
from edge.vision.face import AlignedFace
from tools.degradations import behind_a_sheet, degraded
from tools.fit.statistics import class_means, leading_axes, made_up_people, whitening
from tools.fit.subjects import Subjects

_LIGHTING_COMPONENTS, _CONDITION_COMPONENTS = 9, 64


@dataclass(frozen=True)
class Recipe:
    """How one channel's space is fitted."""

    feature: Feature
    dim: int
    ridge: float
    lift: float
    background: int
    degraded_copies: int = 0  # of each photo, so that light, blur and noise count as within-person variation


RECIPES = (
    Recipe(ConstraintGradients("log"), dim=448, ridge=0.1, lift=0, background=384, degraded_copies=2),
    Recipe(Geometry(), dim=40, ridge=0.01, lift=1, background=256),
    Recipe(RandomFace(DEFAULT_DIM), dim=DEFAULT_DIM // 2, ridge=0.1, lift=0, background=256),
)


def fit_cover(faces: list[AlignedFace]) -> dict[str, Vector]:
    """A logistic regression for each box, between faces in any light and covered ones."""

    def boxes(examples: Iterable[AlignedFace]) -> Vector:
        return np.array([gradient_histograms(face, "log") for face in examples])

    chance = np.random.default_rng(0)
    bare = boxes(chain(faces, (degraded(face, chance) for face in 2 * faces)))
    hidden = boxes(behind_a_sheet(face, faces[chance.integers(len(faces))], chance) for face in 3 * faces)
    examples, is_covered = np.vstack([bare, hidden]), np.repeat([0, 1], [len(bare), len(hidden)])
    fits = [LogisticRegression(C=30, max_iter=1000).fit(examples[:, box], is_covered) for box in range(4)]
    return {
        "mean": bare[: len(faces)].mean(axis=0),
        "weights": np.array([fit.coef_[0] for fit in fits]),
        "bias": np.array([fit.intercept_[0] for fit in fits]),
    }


def fit_lighting(faces: list[AlignedFace]) -> dict[str, Vector]:
    chance = np.random.default_rng(0)
    lit = [*faces, *(degraded(face, chance) for face in faces)]
    return {"basis": leading_axes(unit(np.array([shading(grey(face)) for face in lit])), _LIGHTING_COMPONENTS)}


def fit_conditions(faces: list[AlignedFace]) -> dict[str, Vector]:
    """The leading components of the constraint boxes, unwhitened, which makes them follow light and pose."""
    raw = np.array([Conditions()(face) for face in faces])
    mean = raw.mean(axis=0)
    return {
        "mean": mean,
        "projection": leading_axes(raw - mean, _CONDITION_COMPONENTS).T,
        "background": np.empty((0, _CONDITION_COMPONENTS), np.float32),
        "lift": np.array(0, np.float32),
    }


def fit_space(recipe: Recipe, subjects: Subjects) -> dict[str, Vector]:
    chance, faces, feature = np.random.default_rng(0), subjects.faces, recipe.feature
    copies = (degraded(face, chance) for _ in range(recipe.degraded_copies) for face in faces)
    raw = np.array([feature(face) for face in tqdm([*faces, *copies], feature.name, disable=None)])
    mean = raw.mean(axis=0)
    axes = leading_axes(raw - mean, recipe.dim).T
    owners = np.tile(subjects.labels, 1 + recipe.degraded_copies)
    projection = axes @ whitening((raw - mean) @ axes, owners, recipe.ridge)
    vectors = (raw[: len(faces)] - mean) @ projection
    scale = np.sqrt((vectors**2).sum(axis=1).mean())
    atoms = made_up_people(class_means(vectors / scale, subjects.labels), recipe.background)
    return {
        "mean": mean,
        "projection": projection / scale,
        "background": atoms if recipe.lift else unit(atoms),
        "lift": np.array(recipe.lift, np.float32),
    }
