"""Square crops that are turned and scaled, and the way between their coordinates and the image's."""

import cmath
from dataclasses import dataclass

import cv2
import numpy as np

from edge.vision.face import Image, Points


@dataclass(frozen=True, slots=True)
class Crop:
    """With points as complex numbers x + iy: image point = origin + step * crop point.

    Coordinates are continuous: the first pixel spans 0 to 1.
    """

    origin: complex
    step: complex
    size: int

    @classmethod
    def around(cls, centre: complex, side: float, angle: float, size: int) -> "Crop":
        step = cmath.rect(side / size, angle)
        return cls(centre - step * complex(size, size) / 2, step, size)

    def to_image(self, points: Points) -> Points:
        return _move(points, self.step, self.origin)

    def from_image(self, points: Points) -> Points:
        return _move(points, 1 / self.step, -self.origin / self.step)

    def cut(self, image: Image, border: int = cv2.BORDER_CONSTANT) -> Image:
        origin, step = self.origin, self.step
        if (shrink := int(abs(step))) >= 2:
            # Interpolation alone would skip pixels, and turn fine detail and noise into false patterns.
            corners = self.to_image(np.array([[0, 0], [0, 1], [1, 0], [1, 1]], np.float32) * self.size)
            limits = np.array(image.shape[1::-1])
            low = np.clip(corners.min(axis=0), 0, limits).astype(int)
            blocks = (np.clip(corners.max(axis=0) + shrink, 0, limits).astype(int) - low) // shrink
            if blocks.all():
                high = low + blocks * shrink
                part = image[low[1] : high[1], low[0] : high[0]]
                image = np.asarray(cv2.resize(part, blocks.tolist(), interpolation=cv2.INTER_AREA), np.uint8)
                origin, step = (origin - complex(*low)) / shrink, step / shrink
        origin += (step - 1) * (0.5 + 0.5j)  # OpenCV puts whole numbers at the pixels' centres
        matrix = np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cut = cv2.warpAffine(image, matrix, (self.size, self.size), flags=flags, borderMode=border)
        return np.asarray(cut, np.uint8)


def as_complex(points: Points) -> np.typing.NDArray[np.complex128]:
    return np.asarray(points[..., 0] + 1j * points[..., 1], np.complex128)


def _move(points: Points, factor: complex, shift: complex) -> Points:
    """Points have two coordinates or three; depth is only scaled."""
    count = points.shape[-1]
    matrix = [[factor.real, factor.imag, 0], [-factor.imag, factor.real, 0], [0, 0, abs(factor)]]
    offset = np.array([shift.real, shift.imag, 0], np.float32)
    return points @ np.array(matrix, np.float32)[:count, :count] + offset[:count]
