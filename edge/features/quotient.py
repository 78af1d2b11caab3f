"""The quotient image: a face over a similarly lit face leaves what light does not change."""

import numpy as np

from edge.features.feature import Vector, unit
from edge.features.pixels import small_face
from edge.features.subspace import Arrays, digest_of
from edge.vision.face import AlignedFace

_DARKEST = 0.1  # of the mean level; a projection can dip below zero in a cast shadow


def toned(pixels: Vector) -> Vector:
    """The fourth root. A quotient stays a quotient, and what is in shadow counts for more."""
    return unit(np.sqrt(np.sqrt(pixels)))


class Lights:
    """A subspace of other people's faces in many lights. Images are `toned` rows of pixels, singly or stacked."""

    def __init__(self, basis: Vector) -> None:
        self._basis = basis  # orthonormal rows

    def light_of(self, images: Vector) -> Vector:
        lit = images @ self._basis.T @ self._basis
        return np.asarray(np.maximum(lit, _DARKEST * np.abs(lit).mean(axis=-1, keepdims=True) + 1e-9), np.float32)

    def quotient(self, images: Vector) -> Vector:
        return images / self.light_of(images)

    def relit(self, images: Vector, like: Vector) -> Vector:
        return self.quotient(images) * self.light_of(like)

    def correlations(self, enrolled: Vector, probe: Vector) -> Vector:
        """The paper's matcher: relight each enrolled image to the probe's light, then correlate."""
        return standardised(self.relit(enrolled, probe)) @ standardised(probe)


def standardised(images: Vector) -> Vector:
    return unit(images - images.mean(axis=-1, keepdims=True))


class Quotient:
    """The quotient image as a feature."""

    def __init__(self, key: str, arrays: Arrays) -> None:
        self.name, self._lights = f"{key}/{digest_of(arrays)}", Lights(arrays["basis"])

    def __call__(self, face: AlignedFace, thorough: bool = False) -> Vector:
        return standardised(self._lights.quotient(toned(small_face(face, "none"))))


class Relit:
    """Plain grey levels, with copies in other lights for whoever is enrolled from one photo."""

    def __init__(self, key: str, arrays: Arrays) -> None:
        self.name, self._lights, self._usual = f"{key}/{digest_of(arrays)}", Lights(arrays["basis"]), arrays["lights"]
        self.copy_count = len(self._usual)

    def __call__(self, face: AlignedFace, thorough: bool = False) -> Vector:
        return toned(small_face(face, "none"))

    def copies(self, vector: Vector) -> Vector:
        return unit(self._lights.relit(vector, self._usual))
