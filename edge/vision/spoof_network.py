"""Whether a face looks live, or like a print or a screen, to Minivision's pair of MiniFASNets."""

from statistics import fmean

import cv2
import numpy as np

from edge.vision import models
from edge.vision.face import Box, Image
from edge.vision.network import Network

_ENLARGEMENTS = {models.SPOOF_NEAR: 2.7, models.SPOOF_WIDE: 4.0}  # of the face's box, as each was trained
_LIVE = 1  # among the three classes


class SpoofNetwork:
    """The two networks, which look at a face with less and with more of its surroundings."""

    def __init__(self) -> None:
        self._networks = [(Network(name, mean=0, scale=1), factor) for name, factor in _ENLARGEMENTS.items()]

    def __call__(self, image: Image, face: Box) -> float:
        """The probability that it is live, as the mean of the two."""
        probabilities = []
        for network, factor in self._networks:
            view = cv2.resize(_enlarged(image, face, factor), (network.side, network.side))
            logits = network(np.asarray(cv2.cvtColor(view, cv2.COLOR_RGB2BGR), np.uint8))[0].ravel()
            odds = np.exp(logits - logits.max())
            probabilities.append(float(odds[_LIVE] / odds.sum()))
        return fmean(probabilities)


def _enlarged(image: Image, face: Box, factor: float) -> Image:
    """A square around the face, cut to what fits and slid into the frame. Padding would look like a screen's edge."""
    height, width = image.shape[:2]
    side = min(round(factor * max(face.width, face.height)), width, height)
    x, y = face.centre
    left = min(max(round(x - side / 2), 0), width - side)
    top = min(max(round(y - side / 2), 0), height - side)
    return image[top : top + side, left : left + side]
