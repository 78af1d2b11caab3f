"""`Dictionary.solve` beside SPAMS and scikit-learn, on real face features."""

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from edge.features.constraint import ConstraintGreys
from edge.features.face_networks import sface
from edge.features.feature import Feature, Vector, unit
from edge.features.learned import Learned
from edge.features.pixels import RandomFace
from edge.files.listing import files_below
from edge.sparse import Dictionary
from edge.vision.align import align
from edge.vision.photos import read_photo
from tools.benchmark.workshop import Workshop, best_of, round_of

_SIGNALS = 100
_SHAPES = (("learned", 750, 0.15), ("learned", 5000, 0.15), ("boxes", 1200, 0.05), ("random", 1200, 0.01))
_DENSE = ("random", 1200, 0.002)


def _describe(workshop: Workshop, photos: list[Path], features: list[Feature]) -> list[Vector]:
    """For each feature, the photos' vectors: centred, of unit length and shuffled."""
    rows = []
    for photo in photos:
        image = read_photo(photo).image
        for landmarks in workshop.engine.landmarker.find(image, thorough=True)[:1]:
            rows.append([feature(align(image, landmarks)) for feature in features])
    order = np.random.default_rng(0).permutation(len(rows))
    return [unit(vectors - vectors.mean(axis=0))[order] for vectors in map(np.array, zip(*rows, strict=True))]


def _features(workshop: Workshop) -> dict[str, Any]:
    everyday = [photo for name in ("lfw", "lfw-fit", "orl") for photo in files_below(workshop.data / name)]
    lit = [photo for number, photo in enumerate(files_below(workshop.data / "yaleb")) if number % 3]
    boxes, random = _describe(workshop, lit, [ConstraintGreys("downsample", "none", 430), RandomFace(432)])
    return {"learned": _describe(workshop, everyday, [Learned(sface())])[0], "boxes": boxes, "random": random}


def _race(workshop: Workshop, vectors: Vector, count: int, penalty: float, positive: bool) -> tuple[float, str]:
    atoms, signals = vectors[:count], vectors[-_SIGNALS:]
    solve = partial(Dictionary(atoms).solve, penalty=penalty, positive=positive)
    problem = {"atoms": atoms, "penalty": penalty, "positive": positive}
    with workshop.peer("spams", items=signals, **problem) as spams:
        ours, theirs = best_of(9, round_of(solve, signals), spams)
    with workshop.peer("lars_path", items=signals[:10], **problem) as lars_path:
        (slowest,) = best_of(2, lars_path)
    codes = np.zeros((2, _SIGNALS, count))
    codes[1] = np.load(workshop.scratch / "spams.npz.codes.npy")
    for row, code in zip(codes[0], map(solve, signals), strict=True):
        row[code.indices] = code.weights
    objectives = ((signals - codes @ atoms) ** 2).sum(axis=2) / 2 + penalty * np.abs(codes).sum(axis=2)
    return theirs / ours, (
        f"{count:,} x {atoms.shape[1]}, {penalty}, {'positive' if positive else 'signed'}: {1e6 * ours:.0f} µs; "
        f"SPAMS {1e6 * theirs:.0f} ({theirs / ours:.1f}x); lars_path {1e6 * slowest:.0f}; "
        f"objective at most {(objectives[0] - objectives[1]).max():.0e} above SPAMS's, "
        f"weights within {np.abs(codes[0] - codes[1]).max():.0e}"
    )


def rows(workshop: Workshop) -> Iterator[str]:
    features, ratios = workshop.cached("features", partial(_features, workshop)), []
    for name, count, penalty in (*_SHAPES, _DENSE):
        for positive in (True, False):
            ratio, row = _race(workshop, features[name], count, penalty, positive)
            ratios.append(ratio)
            yield row
    yield f"geometric mean over the first four shapes: {statistics.geometric_mean(ratios[:-2]):.2f}x SPAMS"
