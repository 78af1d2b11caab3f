"""The thesis: Table 5.1, its claims on found landmarks, occlusion, and alignment refinement."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from edge.features.pixels import BROWS_TO_CHIN
from edge.lab.protocols import Protocol
from edge.recognition.gallery import Gallery
from edge.recognition.profile import Description
from edge.recognition.refinement import moved, refined
from edge.recognition.settings import ChannelSettings, Fusion
from edge.vision.face import AlignedFace
from edge.vision.photos import read_photo
from tools.papers.laboratory import SEEDS, Method, channel, faces_of, splits, spread, table
from tools.papers.plots import plot

_TABLE_5_1 = {30: (76.4, 80.4), 60: (88.9, 85.1), 120: (94.5, 93.0), 480: (95.3, 95.5)}
_KINDS = {"downsample": "Down-sampled", "random": "Random"}
_DIM = 240


def table_5_1(data: Path, pages: Path) -> Iterator[str]:
    faces, halves = faces_of(data / "yaleb", aligned=True), splits(data / "yaleb")
    ours = {
        kind: [list(map(Method(faces, [channel(kind, dim=dim)]).rank1, halves)) for dim in _TABLE_5_1]
        for kind in _KINDS
    }
    paper = {kind: [row[column] for row in _TABLE_5_1.values()] for column, kind in enumerate(_KINDS)}
    rows = [
        [dim, *(cell for kind in _KINDS for cell in (paper[kind][row], spread(ours[kind][row])))]
        for row, dim in enumerate(_TABLE_5_1)
    ]
    yield table(["Dimension", "Down-sampled: paper", "Ours", "Random: paper", "Ours"], rows)
    best = list(map(Method(faces, [channel("downsample", dim=480, lighting="local")]).rank1, halves))
    yield (
        f"The average cell is {np.mean(list(ours.values())):.1f}, and the paper's {np.mean(list(paper.values())):.1f}. "
        f"Our best pipeline with no network, `--features downsample --dim 480 --lighting local`, gives {spread(best)}."
    )
    lines = {
        f"{_KINDS[kind]}, {whose}": values[kind]
        for kind in _KINDS
        for whose, values in (("ours", ours), ("paper", paper))
    }
    yield plot(pages, "dimension", "Dimension", list(_TABLE_5_1), lines)


def claims(data: Path, _pages: Path) -> Iterator[str]:
    boxes, geometry = (
        channel("constraint", sampling="downsample", dim=_DIM, weight=0.9),
        channel("geometry", weight=0.1),
    )
    choices: dict[str, tuple[list[ChannelSettings], Fusion]] = {
        "Whole face, block means": ([channel("downsample", dim=_DIM)], "residuals"),
        "Boxes, block means": ([boxes], "residuals"),
        "Whole face, every k-th pixel": ([channel("downsample", sampling="decimate", dim=_DIM)], "residuals"),
        "Boxes, every k-th pixel": ([channel("constraint", sampling="decimate", dim=_DIM)], "residuals"),
        "Whole face, random": ([channel("random", dim=_DIM)], "residuals"),
        "Boxes, random": ([channel("constraint", sampling="random", dim=_DIM)], "residuals"),
        "Boxes, block means, with geometry by residuals": ([boxes, geometry], "residuals"),
        "Boxes, block means, with geometry by concatenation": ([boxes, geometry], "concatenation"),
    }
    rows: dict[str, list[str]] = {name: [] for name in choices}
    for name, fewest in (("orl", 1), ("yaleb", 1), ("lfw", 10)):
        faces = faces_of.__wrapped__(data / name, False, fewest)
        people = {path.parent.name for path in faces}
        halves = [
            Protocol({p: paths for p, paths in half.enrol.items() if p in people}, half.probes)
            for half in splits(data / name)
        ]
        for label, (channels, fusion) in choices.items():
            rows[label].append(spread(list(map(Method(faces, channels, fusion).rank1, halves))))
    yield table(["Channels", "ORL", "Yale B", "LFW"], ([label, *cells] for label, cells in rows.items()))


def _some_probes(protocol: Protocol, seed: int, count: int) -> Protocol:
    chosen = np.random.default_rng(seed).choice(len(protocol.probes), count, replace=False)
    return replace(protocol, probes=[protocol.probes[index] for index in chosen])


def _occluded(
    face: AlignedFace, share: float, cover: np.typing.NDArray[np.uint8], rng: np.random.Generator
) -> AlignedFace:
    image = face.image.copy()
    region = image[BROWS_TO_CHIN]
    side = round((share * region[..., 0].size) ** 0.5)
    top, left = (rng.integers(length - side + 1) for length in region.shape[:2])
    region[top : top + side, left : left + side] = cv2.resize(cover, (side, side), interpolation=cv2.INTER_AREA)
    return replace(face, image=image)


def occlusion(data: Path, pages: Path) -> Iterator[str]:
    faces, shares, probes = faces_of(data / "yaleb", aligned=True), [10, 20, 30, 40, 50], 60
    cover = read_photo(min((data / "lfw-fit").glob("*/*"))).image
    results: dict[str, list[list[float]]] = {}
    for label, sparse_error in (("Plain SRC", False), ("Sparse-error SRC", True)):
        method = Method(faces, [channel("downsample", dim=480, sparse_error=sparse_error)])
        results[label] = [[] for _ in shares]
        for seed, half in zip(SEEDS, splits(data / "yaleb"), strict=True):
            for share, column in zip(shares, results[label], strict=True):
                rng = np.random.default_rng(seed)

                def describe(
                    path: Path, _: Gallery, share: int = share, rng: np.random.Generator = rng, method: Method = method
                ) -> Description:
                    return method.profile.describe(_occluded(faces[path], share / 100, cover, rng))

                column.append(method.rank1(_some_probes(half, seed, probes), describe=describe))
    yield table(
        ["Share covered", *(f"{share}%" for share in shares)],
        ([label, *map(spread, row)] for label, row in results.items()),
    )
    yield plot(pages, "occlusion", "Share covered, %", shares, results)


def refinement(data: Path, pages: Path) -> Iterator[str]:
    faces, errors_px, probes = faces_of(data / "orl", aligned=False), [0, 2, 4, 6], 40
    method = Method(faces, [channel("downsample", dim=_DIM)])

    def describe(error_px: int, refine: bool, rng: np.random.Generator, path: Path, gallery: Gallery) -> Description:
        face = moved(faces[path], rng.normal(0, error_px, 4))
        if refine:
            evidence = gallery.weigh(method.profile.describe(face))
            face = refined(face, method.profile.main_channel, gallery, evidence)
        return method.profile.describe(face)

    halves = [(seed, _some_probes(half, seed, probes)) for seed, half in zip(SEEDS, splits(data / "orl"), strict=True)]
    results = {
        label: [
            [
                method.rank1(half, describe=partial(describe, error, refine, np.random.default_rng(seed)))
                for seed, half in halves
            ]
            for error in errors_px
        ]
        for label, refine in (("As aligned", False), ("Refined", True))
    }
    yield table(
        ["Landmark error", *(f"{error} px" for error in errors_px)],
        ([label, *map(spread, row)] for label, row in results.items()),
    )
    yield plot(pages, "refinement", "Landmark error, pixels", errors_px, results)
