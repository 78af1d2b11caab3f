"""Brightening dark faces for networks that were trained on well-lit ones."""

import math

import cv2
import numpy as np

from edge.vision.face import Image

_DARK = 90  # a middle darker than this is lifted to it
_LOWEST_GAMMA = 0.3
_MOST_GAIN = 8.0


def lift_shadows(image: Image) -> Image:
    """Gain and gamma, chosen from the middle of the image. A well-lit image is returned as it is."""
    height, width = image.shape[:2]
    middle = image[height // 4 : -height // 4 : 3, width // 4 : -width // 4 : 3].max(axis=2).ravel()
    ranks = [len(middle) * 2 // 5, len(middle) * 49 // 50]
    shade, highlight = np.partition(middle, ranks)[ranks].tolist()
    if shade >= _DARK:
        return image
    gain = min(max(200 / max(highlight, 1), 1), _DARK / max(shade, 1), _MOST_GAIN)
    gamma = max(math.log(_DARK / 255) / math.log(max(shade, 1) * gain / 255), _LOWEST_GAMMA)
    table = 255 * np.minimum(np.arange(256) * gain / 255, 1) ** gamma
    return np.asarray(cv2.LUT(image, table.round().astype(np.uint8)), np.uint8)
