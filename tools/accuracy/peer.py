"""Runs the suite's rows through the peer."""

import math
from pathlib import Path

import cv2
import numpy as np

from edge.features.feature import Vector
from edge.lab.protocols import Protocol, photos_by_person
from tools.accuracy.bench import Results
from tools.accuracy.suite import Row
from tools.peer import YunetAndSface
from tools.synthetic import SAMPLES, synthetic_people


class Peer:
    def __init__(self, data: Path, scratch: Path) -> None:
        self._data, self._networks = data, YunetAndSface(scratch)
        self._vectors: dict[Path, Vector | None] = {}

    def run(self, row: Row) -> Results:
        """With cosines in place of margins."""
        return Results.pooled([self._run(draw, row.synthetic_people) for draw in row.draws])

    def _run(self, draw: Protocol, synthetic: int) -> Results:
        owners, known = self._enrolled(draw.enrol)
        if synthetic:
            names, real = self._enrolled(photos_by_person(self._data / "lfw-fit"))
            known = np.vstack([known, synthetic_people(real, np.unique(names, return_inverse=True)[1], synthetic)])
            owners += ["synthetic"] * synthetic * SAMPLES

        def nearest(photo: Path) -> tuple[str | None, float]:
            vector = self._vector(photo)
            if vector is None or not owners:
                return None, -math.inf
            cosines = known @ vector
            return owners[cosines.argmax()], float(cosines.max())

        results = Results([], [nearest(photo)[1] for _, photo in draw.strangers], [name for name, _ in draw.strangers])
        for person, photo in draw.probes:
            name, cosine = nearest(photo)
            results.members.append(cosine if name == person else -math.inf)
        return results

    def _enrolled(self, people: dict[str, list[Path]]) -> tuple[list[str], Vector]:
        faces = [(person, self._vector(photo)) for person, photos in people.items() for photo in photos]
        found = [(person, vector) for person, vector in faces if vector is not None]
        return [person for person, _ in found], np.array([vector for _, vector in found])

    def _vector(self, photo: Path) -> Vector | None:
        if photo not in self._vectors:
            self._vectors[photo] = self._networks.central_vector(np.asarray(cv2.imread(str(photo)), np.uint8))
        return self._vectors[photo]
