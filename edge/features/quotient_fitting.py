"""Learning a subspace of lights from a few people's faces. It needs the extra `[lab]`."""

import cv2
import numpy as np
from sklearn.cluster import KMeans

from edge.errors import UsageError
from edge.features.feature import Vector
from edge.features.pixels import SMALL_SHAPE
from edge.features.quotient import toned
from edge.features.subspace import Arrays

_COMPONENTS, _LIGHTS_PER_COMPONENT, _USUAL_LIGHTS = 20, 1.6, 16
_FACES_PER_COMPONENT = 16  # with fewer, the subspace learns the people, and the quotient divides them out
_THUMBNAIL = (7, 8)  # shows the light, and hardly the person


def basis_of(mean_faces: Vector, dim: int) -> Vector:
    return np.asarray(np.linalg.svd(mean_faces, full_matrices=False)[2][:dim], np.float32)


def fit_lights(method: str, pixels: Vector, dim: int | None, seed: int = 0) -> Arrays:
    """From the mean face in each of three lights for the classic method, and else in many."""
    faces, is_classic = len(np.unique(pixels, axis=0)), method == "classic_quotient"
    dim = 3 if is_classic else dim or min(max(faces // _FACES_PER_COMPONENT, 3), _COMPONENTS)
    lights = dim if is_classic else round(_LIGHTS_PER_COMPONENT * dim)
    if faces < (needed := max(lights, _USUAL_LIGHTS)):
        raise UsageError(f"{method} needs at least {needed} different faces, in many lights, and there are {faces}")
    images = toned(pixels)
    thumbnails = [
        cv2.resize(image.reshape(SMALL_SHAPE), _THUMBNAIL, interpolation=cv2.INTER_AREA).ravel() for image in images
    ]

    def mean_faces(count: int) -> Vector:
        """Photos do not say how they were lit, so like-lit ones are found by clustering."""
        light = KMeans(count, n_init=3, random_state=seed).fit_predict(thumbnails)
        return np.array([images[light == each].mean(axis=0) for each in np.unique(light)], np.float32)

    basis = {"basis": basis_of(mean_faces(lights), dim)}
    return basis | ({"lights": mean_faces(_USUAL_LIGHTS)} if method == "relit" else {})
