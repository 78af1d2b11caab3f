"""Clips of a drawn phone or tablet that plays a video, held by hand before a camera."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from edge.vision.face import Image

_WIDTH, _HEIGHT = 640, 480
_VIDEO_HEIGHT = 360
_DISTANCE = 900.0  # in pixels of the video


def screen_clip(video: Sequence[Image], room: Image, seed: int, fps: float) -> Iterator[Image]:
    """The device is upright or on its side, and anywhere from well inside the view to larger than it."""
    rng = np.random.default_rng(seed)
    width = round(_VIDEO_HEIGHT * rng.choice([0.6, 0.75, video[0].shape[1] / len(video[0])]))
    bezel, shade = round(rng.uniform(6, 36)), rng.choice([12, 30, 210])
    scale, lean = rng.uniform(0.7, 1.35), rng.normal(0, [0.12, 0.12, 0.05])
    # The hand's drift and tremor: two waves each for the three turns and the three shifts.
    sizes = rng.uniform(0.15, 1) * np.array([0.05, 0.05, 0.03, 12, 9, 20])[:, None] * [1, 0.15]
    rates, phases = rng.uniform([0.15, 1.5], [0.8, 5], (6, 2)), rng.uniform(0, 2 * np.pi, (6, 2))
    contrast, black, glare = rng.uniform(0.8, 1.1), rng.uniform(0, 25), rng.uniform(15, 90)
    glare_x, glare_y = rng.uniform(0, [width, _VIDEO_HEIGHT])
    rows, columns = np.indices((_VIDEO_HEIGHT + 2 * bezel, width + 2 * bezel), np.float32)
    corners = np.array([[0, 0], [rows.shape[1], 0], rows.shape[::-1], [0, len(rows)]], np.float32)
    room = np.asarray(cv2.resize(room, (_WIDTH, _HEIGHT)), np.uint8)

    for number, frame in enumerate(video):
        hand = (sizes * np.sin(2 * np.pi * rates * number / fps + phases)).sum(axis=1)
        shown = cv2.resize(frame, None, fx=_VIDEO_HEIGHT / len(frame), fy=_VIDEO_HEIGHT / len(frame))
        left = (shown.shape[1] - width) // 2
        device = np.full((*rows.shape, 3), shade, np.float32)
        device[bezel:-bezel, bezel:-bezel] = shown[:, max(left, 0) : max(left, 0) + width] * contrast + black
        spot = (columns - glare_x - 900 * hand[1]) ** 2 + (rows - glare_y - 900 * hand[0]) ** 2
        device += glare * np.exp(-spot / 110**2)[..., None]
        in_space = np.pad(corners - corners[2] / 2, ((0, 0), (0, 1))) @ cv2.Rodrigues(lean + hand[:3])[0] + hand[3:]
        seen = scale * in_space[:, :2] * _DISTANCE / (_DISTANCE + in_space[:, 2:]) + (_WIDTH / 2, _HEIGHT / 2)
        image, placing = room.copy(), cv2.getPerspectiveTransform(corners, seen.astype(np.float32))
        pixels = device.clip(0, 255).astype(np.uint8)
        cv2.warpPerspective(pixels, placing, (_WIDTH, _HEIGHT), image, borderMode=cv2.BORDER_TRANSPARENT)
        yield (image + 2 * rng.standard_normal((_HEIGHT, _WIDTH, 1), np.float32)).clip(0, 255).astype(np.uint8)
