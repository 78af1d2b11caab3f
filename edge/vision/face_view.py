"""A face with its surroundings, cut from a frame at a fixed scale, so that it can be compared with other frames."""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.vision.face import Image, Landmarks, Points

EYES_PX = 32  # the distance between the eyes, in a window
WINDOW_PX = 240  # a window's side, with the face in its middle
_SPARE = 1.1  # so that the window of a later frame can be cut from it too
_BLACK_LEVEL = 16  # keeps the logarithm from magnifying the noise in shadows
_EDGE_PX = 3  # many cameras have a still border

Field = NDArray[np.float32]
Placing = NDArray[np.float64]  # 3 x 3, from a window's pixels to the frame's


class FaceView:
    """The fine detail around a face in one frame. Exposure and soft shadows leave it nearly alone."""

    def __init__(self, image: Image, landmarks: Landmarks, time_s: float) -> None:
        self.landmarks, self.time_s = landmarks, time_s
        step = landmarks.eye_span / EYES_PX
        middle, reach = np.array(landmarks.box.centre), step * WINDOW_PX / 2
        self.window = _placing((step, step), middle - reach)

        low = np.maximum(np.round(middle - _SPARE * reach), 0).astype(int)
        high = np.minimum(np.round(middle + _SPARE * reach), image.shape[1::-1]).astype(int)
        size = np.round((high - low) / step).astype(int)
        grey = cv2.cvtColor(image[low[1] : high[1], low[0] : high[0]], cv2.COLOR_RGB2GRAY)
        scaled = cv2.resize(grey, size.tolist(), interpolation=cv2.INTER_AREA if step > 1 else cv2.INTER_CUBIC)
        levels = cv2.log(scaled.astype(np.float32) + _BLACK_LEVEL)
        self._detail = cv2.GaussianBlur(levels, (0, 0), 1) - cv2.GaussianBlur(levels, (0, 0), 3)
        self._detail[:_EDGE_PX] = self._detail[-_EDGE_PX:] = np.nan
        self._detail[:, :_EDGE_PX] = self._detail[:, -_EDGE_PX:] = np.nan
        steps = (high - low) / size
        self._from_frame = np.linalg.inv(_placing(steps, low + (steps - 1) / 2))

    @cached_property
    def detail(self) -> Field:
        """In its own window."""
        return self.detail_in(self.window)

    def detail_in(self, window: Placing) -> Field:
        """NaN where the frame has nothing."""
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (WINDOW_PX, WINDOW_PX)
        cut = cv2.warpAffine(self._detail, (self._from_frame @ window)[:2], size, flags=flags, borderValue=np.nan)
        return np.asarray(cut, np.float32)

    def points_in(self, window: Placing) -> Points:
        """The mesh, with its depth at the same scale."""
        origin = np.append(window[:2, 2], 0)
        return np.asarray((self.landmarks.points - origin) / window[0, 0], np.float32)


def _placing(steps: NDArray[np.float64] | tuple[float, float], origin: NDArray[np.float64]) -> Placing:
    return np.array([[steps[0], 0, origin[0]], [0, steps[1], origin[1]], [0, 0, 1]])
