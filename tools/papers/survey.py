"""The survey's two tables, and how long each method takes."""

import random
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from edge.lab.protocols import Protocol, photos_by_person, split_folder
from edge.recognition.channel import make_feature
from edge.recognition.fitting import fit_channels
from edge.recognition.settings import SUBSPACES
from tools.papers.laboratory import SEEDS, Faces, Method, channel, faces_of, light_angle, spread, table

_TABLE_1 = {"pca": (86.5, 90.5), "lda": (84.5, 92.5), "ica": (86.0, 88.5), "fastica": (88.5, 93.5)}
_TABLE_2 = {"pca": (84, 88), "lda": (84, 90), "ica": (82, 86), "fastica": (86, 90)}
_TRAINING = (2, 5)


def _both_classifiers(faces: Faces, name: str, protocol: Protocol, seed: int) -> tuple[float, float]:
    method = Method.fitted(faces, channel(name), protocol, seed)
    return method.rank1(protocol, nearest=True), method.rank1(protocol)


def _drawn(people: dict[str, list[Path]], count: int, seed: int) -> Protocol:
    shuffled = {person: random.Random(f"{seed}{person}").sample(paths, len(paths)) for person, paths in people.items()}
    probes = [(person, path) for person, paths in shuffled.items() for path in paths[count:]]
    return Protocol({person: paths[:count] for person, paths in shuffled.items()}, probes)


def _over_seeds(faces: Faces, name: str, people: dict[str, list[Path]], count: int) -> list[str]:
    results = [_both_classifiers(faces, name, _drawn(people, count, seed), seed) for seed in SEEDS]
    return [spread(column) for column in zip(*results, strict=True)]


def table_1(data: Path, _pages: Path) -> Iterator[str]:
    faces, five = faces_of(data / "orl", aligned=True), split_folder(data / "orl", 5, 0)
    first = [
        replace(five, enrol={person: paths[:count] for person, paths in five.enrol.items()}) for count in _TRAINING
    ]
    rows = []
    for name in SUBSPACES:
        row: list[object] = [f"`{name}`"]
        for paper, protocol in zip(_TABLE_1.get(name, "--"), first, strict=True):
            row += [paper, *(f"{rate:.1f}" for rate in _both_classifiers(faces, name, protocol, 0))]
        rows.append([*row, *_over_seeds(faces, name, photos_by_person(data / "orl"), 5)])
    cells = ["paper", "nearest", "SRC"]
    yield table(
        ["Method", *(f"{count}: {cell}" for count in _TRAINING for cell in cells), "Random 5: nearest", "SRC"], rows
    )


def table_2(data: Path, _pages: Path) -> Iterator[str]:
    faces = faces_of(data / "yaleb", aligned=True)
    ten = list(photos_by_person(data / "yaleb").items())[:10]
    people = {person: [path for path in paths if light_angle(path) <= 50] for person, paths in ten}
    rows = [
        [
            f"`{name}`",
            *(
                cell
                for paper, count in zip(_TABLE_2.get(name, "--"), _TRAINING, strict=True)
                for cell in (paper, *_over_seeds(faces, name, people, count))
            ),
        ]
        for name in SUBSPACES
    ]
    yield table(["Method", *(f"{count}: {cell}" for count in _TRAINING for cell in ("paper", "nearest", "SRC"))], rows)


def times(data: Path, _pages: Path) -> Iterator[str]:
    plain = [(path.parent.name, face) for path, face in faces_of(data / "yaleb", aligned=True).items()]
    examples = plain + [(person, replace(face, image=face.image[:, ::-1])) for person, face in plain]
    random.Random(0).shuffle(examples)
    rows = []
    for name in (*SUBSPACES, "quotient", "classic_quotient", "relit"):
        row = [f"`{name}`"]
        for count in (400, 4000):
            started = time.process_time()
            feature = make_feature(channel(name), fit_channels([channel(name)], examples[:count]))
            fitted = time.process_time()
            for _, face in examples[:200]:
                feature(face)
            row += [f"{fitted - started:.1f} s", f"{5 * (time.process_time() - fitted):.2f} ms"]
        rows.append(row)
    yield table(["Method", "400: fit", "Transform", "4,000: fit", "Transform"], rows)
