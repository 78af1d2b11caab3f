"""Whether anything has changed in a camera's view, for a fiftieth of what a search for faces costs."""

import math

import cv2
import numpy as np

from edge.vision.face import Image

_CELLS, _CELL = 80, 6  # along the longer side; and samples along a cell's side, over which noise averages out
_LEVELS = (2.0, 10.0)  # the least and the most that a cell's mean must move
_OVER_NOISE = 7  # times the median change
_FEWEST_CELLS = 2
_AFTERMATH_FRAMES = 4  # a search of a large frame takes its tiles in turn
_LONGEST_REST_S = 2.0


class MotionGate:
    def __init__(self) -> None:
        self._reference: np.typing.NDArray[np.float32] | None = None
        self._frames_left, self._opened_at = 0, -math.inf

    def is_open(self, image: Image, now: float) -> bool:
        """It compares with the view at the last change, so that the slowest approach adds up."""
        cells = _cells(image)
        if self._reference is None or self._reference.shape != cells.shape or _differ(cells, self._reference):
            self._reference, self._frames_left = cells, _AFTERMATH_FRAMES
        elif self._frames_left:
            self._frames_left -= 1
        elif now - self._opened_at < _LONGEST_REST_S:
            return False
        self._opened_at = now
        return True

    def forget(self) -> None:
        self._reference = None


def _cells(image: Image) -> np.typing.NDArray[np.float32]:
    columns, rows = (max(round(_CELLS * side / max(image.shape)), 1) for side in image.shape[1::-1])
    samples = cv2.resize(image, (columns * _CELL, rows * _CELL), interpolation=cv2.INTER_NEAREST)
    grey = cv2.cvtColor(samples, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return np.asarray(cv2.resize(grey, (columns, rows), interpolation=cv2.INTER_AREA), np.float32)


def _differ(one: np.typing.NDArray[np.float32], other: np.typing.NDArray[np.float32]) -> bool:
    changes = np.abs(one - other).ravel()
    limit = min(max(_OVER_NOISE * float(np.median(changes[::7])), _LEVELS[0]), _LEVELS[1])
    return bool(np.count_nonzero(changes > limit) >= _FEWEST_CELLS)
