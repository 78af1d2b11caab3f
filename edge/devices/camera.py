"""What every source of frames has in common."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from edge.errors import LassogateError

Pixels = NDArray[np.uint8]  # (height, width, 3), RGB


class CameraError(LassogateError):
    pass


@dataclass(frozen=True, slots=True)
class Frame:
    image: Pixels
    time_s: float  # on the source's own clock: monotonic if live, from the start if recorded


class Camera(Protocol):
    """Open from its construction. That and `read` raise CameraError, and do not wait for ever."""

    def read(self) -> Pixels: ...

    def close(self) -> None: ...
