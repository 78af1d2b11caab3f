"""The quotient-image paper's experiment, on Yale B in place of CMU PIE."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from edge.features.feature import Vector
from edge.features.pixels import small_face
from edge.features.quotient import Lights, standardised, toned
from edge.features.quotient_fitting import basis_of
from edge.lab.protocols import Protocol, photos_by_person
from edge.recognition.fitting import fit_channels
from tools.papers.laboratory import SEEDS, Method, channel, faces_of, light_angle, spread, table
from tools.papers.plots import plot

_BANDS = {"0-25": (1, 25), "26-50": (25, 50), "51-77": (50, 77), "Over 77": (77, 180), "Shadowed: 26-77": (25, 77)}
_THREE_LIGHTS = ("A-035E-20", "A+035E-20", "A+000E+45")
_PAPER = {
    "Plain correlation": "97 / 57",
    "Classic quotient, relit": "about 91 / 45.8",
    "Improved quotient, relit": "100 / 92",
}


def _one_draw(data: Path, seed: int) -> Iterator[tuple[str, dict[Path, bool]]]:
    """For each method, whether each probe is recognised."""
    faces, people = faces_of(data / "yaleb", aligned=True), photos_by_person(data / "yaleb")
    bootstrap = random.Random(seed).sample(sorted(people), 10)
    others = {person: paths for person, paths in people.items() if person not in bootstrap}
    frontal = {person: [min(paths, key=light_angle)] for person, paths in others.items()}
    probes = [(person, path) for person, paths in others.items() for path in paths if path not in frontal[person]]
    taught = [(person, path) for person in bootstrap for path in people[person]]
    fits = fit_channels(
        [channel("quotient"), channel("relit")], ((person, faces[path]) for person, path in taught), seed
    )

    def pixels(paths: list[Path]) -> Vector:
        return toned(np.array([small_face(faces[path], "none") for path in paths]))

    enrolled, tried = pixels([path for (path,) in frontal.values()]), pixels([path for _, path in probes])
    means = np.array(
        [pixels([path for _, path in taught if light in path.name]).mean(axis=0) for light in _THREE_LIGHTS]
    )
    plain, classic = standardised(enrolled), basis_of(means, 3)
    matchers: list[Callable[[Vector], Vector]] = [
        lambda probe: plain @ standardised(probe),
        lambda probe: Lights(classic).correlations(enrolled, probe),
        lambda probe: Lights(fits["quotient"]["basis"]).correlations(enrolled, probe),
    ]
    for label, match in zip(_PAPER, matchers, strict=True):
        names = (list(frontal)[int(match(probe).argmax())] for probe in tried)
        yield label, {path: name == person for name, (person, path) in zip(names, probes, strict=True)}
    coded = {
        "SRC, `downsample`": channel("downsample", dim=480),
        "SRC, `relit`": channel("relit"),
        "SRC, `quotient`": channel("quotient"),
    }
    for label, settings in coded.items():
        yield label, Method(faces, [settings], fits=fits).outcomes(Protocol(frontal, probes[seed % 3 :: 3]))


def quotient(data: Path, pages: Path) -> Iterator[str]:
    results: dict[str, list[list[float]]] = defaultdict(lambda: [[] for _ in _BANDS])
    for seed in SEEDS:
        for label, outcomes in _one_draw(data, seed):
            for column, (low, high) in zip(results[label], _BANDS.values(), strict=True):
                column.append(
                    100 * float(np.mean([right for path, right in outcomes.items() if low < light_angle(path) <= high]))
                )
    yield table(
        ["Method", "Paper", *_BANDS],
        ([label, _PAPER.get(label, "-"), *map(spread, row)] for label, row in results.items()),
    )
    yield plot(
        pages,
        "quotient",
        "Angle of the light, degrees",
        list(_BANDS)[:-1],
        {label: row[:-1] for label, row in results.items()},
    )
