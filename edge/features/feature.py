"""What every method of describing a face provides."""

from collections.abc import Callable
from functools import wraps
from typing import Protocol, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from edge.vision.face import AlignedFace

Vector = NDArray[np.float32]
_Setting = TypeVar("_Setting")


class Feature(Protocol):
    @property
    def name(self) -> str:
        """Holds every setting that alters the vector, since fitted arrays and cached vectors go by it."""

    def __call__(self, face: AlignedFace, thorough: bool = False) -> Vector:
        """`thorough` may spend more time on a steadier vector, comparable with the quick one."""


def remembered(work: Callable[[AlignedFace, _Setting], Vector]) -> Callable[[AlignedFace, _Setting], Vector]:
    """For a step that several descriptions of one face share. The result lives as long as the face does."""
    results: WeakKeyDictionary[AlignedFace, dict[_Setting, Vector]] = WeakKeyDictionary()

    @wraps(work)
    def remembering(face: AlignedFace, setting: _Setting) -> Vector:
        known = results.setdefault(face, {})
        if setting not in known:
            known[setting] = work(face, setting)
        return known[setting]

    return remembering


def unit(vectors: Vector) -> Vector:
    """Along the last axis. Zero stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)
