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
        while abs(step) >= 2:
            # Interpolation alone would skip pixels, and turn fine detail and noise into false patterns.
            corners = [origin + step * self.size * corner for corner in (0, 1, 1j, 1 + 1j)]
            left, width = _even_span([corner.real for corner in corners], image.shape[1])
            top, height = _even_span([corner.imag for corner in corners], image.shape[0])
            if not (width and height):
                break
            part = image[top : top + height, left : left + width]
            # Halving is several times faster in OpenCV than shrinking by any other factor.
            image = np.asarray(cv2.resize(part, (width // 2, height // 2), interpolation=cv2.INTER_AREA), np.uint8)
            origin, step = (origin - complex(left, top)) / 2, step / 2
        origin += (step - 1) * (0.5 + 0.5j)  # OpenCV puts whole numbers at the pixels' centres
        matrix = np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cut = cv2.warpAffine(image, matrix, (self.size, self.size), flags=flags, borderMode=border)
        return np.asarray(cut, np.uint8)


def _even_span(ends: list[float], limit: int) -> tuple[int, int]:
    start = min(max(int(min(ends)), 0), limit)
    return start, max(min(int(max(ends)) + 3, limit) - start, 0) // 2 * 2


def as_complex(points: Points) -> np.typing.NDArray[np.complex128]:
    return np.asarray(points[..., 0] + 1j * points[..., 1], np.complex128)


def _move(points: Points, factor: complex, shift: complex) -> Points:
    """Points have two coordinates or three; depth is only scaled."""
    count = points.shape[-1]
    matrix = [[factor.real, factor.imag, 0], [-factor.imag, factor.real, 0], [0, 0, abs(factor)]]
    offset = np.array([shift.real, shift.imag, 0], np.float32)
    return points @ np.array(matrix, np.float32)[:count, :count] + offset[:count]
