"""Carries landmarks to a later frame without the mesh, for as long as the face has only shifted a little."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.vision.face import Image, Landmarks

_SIDE = 40
_STEPS = 2
_MOST_SHIFT = 1.5  # in pixels of the patch; beyond it, gradients no longer predict the change
_MOST_CHANGE = 0.3  # at any spot, in standard deviations of the face's grey levels


class Anchor:
    """A frame's landmarks, and the pixels that they were fitted to."""

    def __init__(self, image: Image, landmarks: Landmarks, time_s: float) -> None:
        self._landmarks, self.time_s, self._shape = landmarks, time_s, image.shape
        self._left, self._top, self._width, self._height = (round(value) for value in landmarks.box)
        self._patch = self._patch_of(image, 0, 0)
        if self._patch is not None:
            slopes = (cv2.Sobel(self._patch, cv2.CV_32F, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))
            self._slopes = np.array([slope.ravel() for slope in slopes], np.float32)
            self._inverse = cv2.invert(self._slopes @ self._slopes.T)[1]  # zero for a blank patch
            self._limit = _MOST_CHANGE * float(cv2.meanStdDev(self._patch)[1][0, 0])

    def carried_to(self, image: Image) -> Landmarks | None:
        """By Lucas and Kanade's method. None after a blink, a word, a turn or any larger movement."""
        right = down = 0
        for _ in range(_STEPS):
            patch = self._patch_of(image, right, down)
            if patch is None or self._patch is None:
                break
            change = (self._patch - patch).ravel()
            shift = self._inverse @ (self._slopes @ change)
            x, y = shift.tolist()
            if max(abs(x), abs(y)) > _MOST_SHIFT:
                break
            x, y = right + x * self._width / _SIDE, down + y * self._height / _SIDE
            if np.abs(change - shift @ self._slopes).max() < self._limit:
                return Landmarks(self._landmarks.points + np.array([x, y, 0], np.float32), self._landmarks.confidence)
            if (right, down) == (round(x), round(y)):
                break
            right, down = round(x), round(y)
        return None

    def _patch_of(self, image: Image, right: int, down: int) -> NDArray[np.float32] | None:
        """None unless all of it is in the frame."""
        left, top = self._left + right, self._top + down
        part = image[max(top, 0) : max(top + self._height, 0), max(left, 0) : max(left + self._width, 0)]
        if image.shape != self._shape or part.shape[:2] != (self._height, self._width) or not part.size:
            return None
        twice = cv2.cvtColor(cv2.resize(part, (2 * _SIDE, 2 * _SIDE)), cv2.COLOR_RGB2GRAY)
        return np.asarray(cv2.blur(cv2.pyrDown(twice.astype(np.float32)), (2, 2)), np.float32)
