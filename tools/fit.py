"""Fits the arrays that ship in edge/features/fitted.npz, on the people of lfw-fit and nobody else.

    python -m tools.fit DATA

Each array is an aggregate of many people. Run `tools.thresholds` afterwards.
"""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression, Ridge
from tqdm import tqdm

from edge.features import fitted
from edge.features.boxes import gradient_histograms
from edge.features.constraint import ConstraintGradients
from edge.features.feature import Feature, Vector, unit
from edge.features.geometry import Geometry
from edge.features.learned import Learned
from edge.features.lighting import grey, shading
from edge.features.occlusion import View
from edge.features.pixels import RandomFace
from edge.recognition.settings import DEFAULT_DIM
from edge.service.files import files_below
from edge.vision.align import FACE_SIDE, align
from edge.vision.face import AlignedFace
from edge.vision.landmarker import LiteRtLandmarker
from edge.vision.photos import read_photo
from edge.vision.sighting import off_centre

LIGHTING_COMPONENTS = 9
MIXTURE_PARTS = 12
FEWEST_PEOPLE_IN_A_PART = 15
POOLED_VARIANCE = 0.15  # share of each part's covariance that is everybody's


@dataclass(frozen=True)
class Recipe:
    dim: int
    ridge: float  # added to the within-person variances, as a multiple of their mean
    lift: float
    background: int
    degraded_copies: int = 0  # of each photo, so that light, blur and noise count as within-person variation


def subjects(folder: Path) -> tuple[list[AlignedFace], NDArray[np.intp]]:
    landmarker, faces, names = LiteRtLandmarker(), [], []
    for path in tqdm(files_below(folder), "aligning", disable=None):
        image = read_photo(path).image
        if found := landmarker.find(image, thorough=True):
            faces.append(align(image, min(found, key=lambda face: off_centre(face, image))))
            names.append(path.parent.name)
    return faces, np.unique(names, return_inverse=True)[1]


def degraded(face: AlignedFace, chance: np.random.Generator) -> AlignedFace:
    """As a poorer camera might see it, lit from one side."""
    y, x = np.mgrid[-1 : 1 : FACE_SIDE * 1j, -1 : 1 : FACE_SIDE * 1j]
    angle = chance.uniform(0, 2 * np.pi)
    side = np.tanh((x * np.cos(angle) + y * np.sin(angle)) * chance.uniform(1, 6))
    light = np.exp(side * chance.uniform(0, 0.8) + chance.uniform(-1, 0.3))
    image = cv2.GaussianBlur(face.image, (0, 0), chance.uniform(0.3, 1.5)) * light[..., None]
    image += chance.normal(0, chance.uniform(0, 4), (FACE_SIDE, FACE_SIDE, 1))
    return AlignedFace(image.clip(0, 255).astype(np.uint8), face.landmarks)


def murky(face: AlignedFace, chance: np.random.Generator) -> AlignedFace:
    """As a camera at its highest gain might see it: dim, grainy, and half the time grey."""
    image = face.image.mean(axis=2, keepdims=True).repeat(3, axis=2) if chance.random() < 0.5 else face.image
    gain, side = chance.uniform(0.3, 1), int(chance.uniform(100, FACE_SIDE))
    grain = cv2.resize(chance.normal(0, chance.uniform(4, 16), (side, side)), (FACE_SIDE, FACE_SIDE))
    return AlignedFace((gain * (image + grain[..., None])).clip(0, 255).astype(np.uint8), face.landmarks)


def leading_axes(rows: Vector, count: int) -> Vector:
    return np.asarray(np.linalg.eigh(rows.T.astype(float) @ rows)[1][:, ::-1][:, :count].T, np.float32)


def class_means(rows: Vector, labels: NDArray[np.intp]) -> Vector:
    return np.array([rows[labels == label].mean(axis=0) for label in range(labels.max() + 1)])


def covered(face: AlignedFace, photo: AlignedFace, chance: np.random.Generator) -> AlignedFace:
    """All four boxes hidden, but for their top edge at times, by a plain, grainy, striped or cluttered sheet."""
    shape = (FACE_SIDE, FACE_SIDE)
    y, x = np.indices(shape)
    angle, smoothness = chance.uniform(0, np.pi), chance.uniform(1, 12)
    corner = np.rot90(photo.image[:48, :48, 1], int(chance.integers(4)))  # hair, hats and scenery
    patterns = [
        np.zeros(shape),
        chance.normal(size=shape),
        cv2.GaussianBlur(chance.normal(size=shape), (0, 0), smoothness),
        np.sin((x * np.cos(angle) + y * np.sin(angle)) / smoothness),
        cv2.resize(corner.astype(float), shape),
    ]
    sheet = np.full(shape, chance.uniform(10, 245))
    for pattern in (patterns[kind] for kind in chance.integers(len(patterns), size=2)):
        sheet += (pattern - pattern.mean()) / max(pattern.std(), 1e-6) * 2 ** chance.uniform(-1, 5)
    image = face.image.copy()
    top = int(face.landmarks.eyes[0, 1] - chance.uniform(11, 30))
    image[top:] = sheet.clip(0, 255)[top:, :, None]
    return AlignedFace(image, face.landmarks)


def fit_cover(faces: list[AlignedFace]) -> dict[str, Vector]:
    """A logistic regression for each box, between faces in any light and covered ones."""

    def boxes(examples: Iterable[AlignedFace]) -> Vector:
        return np.array([gradient_histograms(face, "log") for face in examples])

    chance = np.random.default_rng(0)
    bare = boxes(chain(faces, (degraded(face, chance) for face in 2 * faces)))
    hidden = boxes(covered(face, faces[chance.integers(len(faces))], chance) for face in 3 * faces)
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
    return {"basis": leading_axes(unit(np.array([shading(grey(face)) for face in lit])), LIGHTING_COMPONENTS)}


def background(people: Vector, count: int, seed: int = 0) -> Vector:
    """Random draws from a Gaussian mixture of the people's means, so that none is anybody's template."""
    parts = KMeans(MIXTURE_PARTS, n_init=4, random_state=0).fit_predict(people)
    deviations = people - class_means(people, parts)[parts]
    large = [part for part in range(MIXTURE_PARTS) if (parts == part).sum() >= FEWEST_PEOPLE_IN_A_PART]
    chance = np.random.default_rng(seed)

    def draw(rows: Vector) -> Vector:
        return np.asarray(chance.normal(size=len(rows)) @ rows / np.sqrt(len(rows)), np.float32)

    # Each part gets as many atoms as any other, since it is small groups that the network tells apart worst.
    return np.array(
        [
            people[parts == part].mean(axis=0)
            + np.sqrt(1 - POOLED_VARIANCE) * draw(deviations[parts == part])
            + np.sqrt(POOLED_VARIANCE) * draw(deviations)
            for part in np.resize(large, count)
        ]
    )


def fit_space(
    feature: Feature, recipe: Recipe, faces: list[AlignedFace], labels: NDArray[np.intp]
) -> dict[str, Vector]:
    chance = np.random.default_rng(0)
    copies = (degraded(face, chance) for _ in range(recipe.degraded_copies) for face in faces)
    raw = np.array([feature(face) for face in tqdm([*faces, *copies], feature.name, disable=None)])
    owners = np.tile(labels, 1 + recipe.degraded_copies)
    mean = raw.mean(axis=0)
    axes = leading_axes(raw - mean, recipe.dim).T
    reduced = (raw - mean) @ axes
    within = reduced - class_means(reduced, owners)[owners]
    variances, directions = np.linalg.eigh(within.T.astype(float) @ within / len(within))
    projection = axes @ directions / np.sqrt(variances + recipe.ridge * variances.mean())
    vectors = (raw[: len(faces)] - mean) @ projection
    scale = np.sqrt((vectors**2).sum(axis=1).mean())
    atoms = background(class_means(vectors / scale, labels), recipe.background)
    space = {
        "mean": mean,
        "projection": projection / scale,
        "background": atoms if recipe.lift else unit(atoms),
        "lift": np.array(recipe.lift, np.float32),
    }
    if isinstance(feature, Learned):
        poor = (np.array([feature(murky(face, chance)) for face in faces]) - mean) @ projection
        line = Ridge().fit(np.vstack([vectors, poor]) / scale, np.repeat([0, 1], len(faces)))
        space["murk"] = np.append(line.coef_, line.intercept_)
    return space


def save(groups: dict[str, dict[str, Vector]]) -> None:
    arrays = {
        f"{group}:{name}": array.astype(np.float16 if array.size > 4096 else np.float32)
        for group, named in groups.items()
        for name, array in named.items()
    }
    np.savez_compressed(fitted.PATH, **arrays)  # type: ignore[arg-type]
    fitted.fitted.cache_clear()


def recipes() -> list[tuple[Feature, Recipe]]:
    return [
        *((Learned(view), Recipe(dim=128, ridge=0.5, lift=1.5, background=768)) for view in View),
        (ConstraintGradients("log"), Recipe(dim=448, ridge=0.1, lift=0, background=384, degraded_copies=2)),
        (Geometry(), Recipe(dim=40, ridge=0.01, lift=1, background=256)),
        (RandomFace(DEFAULT_DIM), Recipe(dim=DEFAULT_DIM // 2, ridge=0.1, lift=0, background=256)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds lfw-fit")
    faces, labels = subjects(parser.parse_args().data / "lfw-fit")
    groups = {
        "landmarks": {"mean": np.mean([face.landmarks.points for face in faces], axis=0)},
        "cover": fit_cover(faces),
        "lighting": fit_lighting(faces),
    }
    save(groups)  # the features below read these
    save(groups | {feature.name: fit_space(feature, recipe, faces, labels) for feature, recipe in recipes()})
    print(f"Wrote {fitted.PATH}: {fitted.PATH.stat().st_size / 1e6:.1f} MB from {labels.max() + 1} people")


if __name__ == "__main__":
    main()
