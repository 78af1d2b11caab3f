"""Clips of a printed photo that is moved, tilted, bent, blurred and re-lit before a camera."""

from collections.abc import Callable, Iterator
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.vision.face import Image, Landmarks

_WIDTH, _HEIGHT, _FOCAL = 640, 480, 650.0
_COARSE = 8  # the geometry and the light are smooth, so they are worked out on a coarser grid
Field = NDArray[np.float64]
Trick = Literal["bent", "rod", "dome"]


def print_clip(
    photo: Image, face: Landmarks, seed: int, fps: float, trick: Trick = "bent", seconds: float = 4
) -> Iterator[Image]:
    """The same seed gives the same movements at any frame rate. With a rod, the print is held nearly still, and a
    pen or a finger is passed over its eyes or mouth. With a dome, its face bulges as if moulded over one."""
    rng, waving = np.random.default_rng(seed), trick == "rod"

    def sway(most: float, fastest_hz: float = 1.2) -> Callable[[float], float]:
        """Two in three of these are in play in any one clip."""
        size = most * rng.uniform(0.3, 1) * (rng.random() < 2 / 3) * (0.1 if waving else 1)
        rates, phases = rng.uniform(0.15, fastest_hz, 2), rng.uniform(0, 2 * np.pi, 2)
        return lambda time_s: float(size * np.sin(2 * np.pi * rates * time_s + phases) @ [0.7, 0.3])

    # Lengths on the print are in eye distances, from the nose.
    distance = _FOCAL / rng.uniform(40, 85)
    shift, turn = (sway(1.5), sway(0.9), sway(0.25 * distance)), (sway(0.7), sway(0.8), sway(0.35))
    curl, crease, ripple = sway(0.3), sway(0.45), sway(0.08, 2)
    bend_axis = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
    defocus, shake, shake_angle = sway(4, 3), sway(16, 4), rng.choice([0, 90, rng.uniform(0, 180)])
    gain, gamma, slope, shadow, glare = sway(0.6, 3), sway(0.4, 2), sway(0.4, 2), sway(1, 2), sway(130, 3)
    light_angle, glare_x, glare_y, noise = rng.uniform(0, 2 * np.pi), sway(1.5), sway(1.2), rng.uniform(0.5, 5)
    rays = np.stack(np.meshgrid(_axis(_WIDTH), _axis(_HEIGHT), [1.0]), axis=-1)[:, :, 0]
    grain = rng.normal(0, noise, (2 * _HEIGHT, _WIDTH, 3)).astype(np.float32)

    skin = np.median(photo[int(face.points[5, 1]), int(face.points[50, 0]) : int(face.points[280, 0])], axis=0)
    rod_colour, rod_width = skin * rng.choice([0.15, 0.8, 1]), rng.uniform(0.04, 0.16)
    rod_level = (face.points[rng.choice([159, 13]), 1] - face.points[1, 1]) / face.eye_distance
    rod_reach, rod_hz = rng.uniform(0.3, 1.5), rng.uniform(0.5, 2)
    dome_height, dome_radius = rng.uniform(0.3, 1.2) if trick == "dome" else 0, rng.uniform(1, 2.2)

    for time_s in np.arange(0, seconds, 1 / fps).tolist():
        rotation = cv2.Rodrigues(np.array([angle(time_s) for angle in turn]))[0]
        eye = -np.array([shift[0](time_s), shift[1](time_s), distance + shift[2](time_s)]) @ rotation
        directions, height = rays @ rotation, np.zeros(rays.shape[:2])
        for _ in range(8):  # where each ray meets the bent sheet
            x, y, _ = np.moveaxis(eye + directions * ((height - eye[2]) / directions[..., 2])[..., None], -1, 0)
            across = np.clip(x * np.cos(bend_axis) + y * np.sin(bend_axis), -2, 2)
            bent = curl(time_s) * across**2 + crease(time_s) * np.abs(across) + ripple(time_s) * np.sin(3 * across)
            bulge = dome_height * np.maximum(1 - (x**2 + y**2) / dome_radius**2, 0)
            height += 0.6 * (bent - bulge - height)
        maps = (_fine(face.points[1, axis] + face.eye_distance * field) for axis, field in enumerate((x, y)))
        image = cv2.remap(photo, next(maps), next(maps), cv2.INTER_LINEAR, borderValue=(90, 90, 90))
        if waving:
            rod = _fine(np.abs(y - rod_level - rod_reach * np.sin(2 * np.pi * rod_hz * time_s))) < rod_width
            image[rod] = rod_colour

        along = x * np.cos(light_angle) + y * np.sin(light_angle)
        shade = 1 - 0.3 * abs(shadow(0)) * (1 + np.tanh(6 * (along - 2 * shadow(time_s))))
        light = np.exp(gain(time_s) + slope(time_s) * along.clip(-2, 2)) * shade
        shine = max(glare(time_s), 0) * np.exp(-3 * ((x - glare_x(time_s)) ** 2 + (y + 0.5 - glare_y(time_s)) ** 2))
        tones = (255 * np.linspace(0, 1, 256) ** np.exp(gamma(time_s))).astype(np.float32)
        lit = cv2.LUT(image, tones) * _fine(light)[..., None] + _fine(shine)[..., None]
        if (sigma := defocus(time_s)) > 0.3:
            lit = cv2.GaussianBlur(lit, (0, 0), sigma)
        if (length := int(shake(time_s))) > 1:
            lit = cv2.filter2D(lit, -1, _streak(length, shake_angle))
        lit += grain[(row := rng.integers(_HEIGHT)) : row + _HEIGHT]
        jpeg = cv2.imencode(".jpg", lit.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
        yield np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)


def _axis(pixels: int) -> Field:
    return (np.arange(_COARSE / 2, pixels, _COARSE) - pixels / 2) / _FOCAL


def _fine(field: Field) -> NDArray[np.float32]:
    return np.asarray(cv2.resize(field.astype(np.float32), (_WIDTH, _HEIGHT)), np.float32)


def _streak(length: int, degrees: float) -> NDArray[np.float32]:
    line = np.zeros((length | 1, length | 1), np.float32)
    line[length // 2] = 1
    turned = cv2.warpAffine(line, cv2.getRotationMatrix2D((length // 2, length // 2), degrees, 1), line.shape[:2])
    return np.asarray(turned / turned.sum(), np.float32)
