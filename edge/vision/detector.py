"""MediaPipe's face detectors (BlazeFace): anchors, decoding and suppression."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from edge.vision import models
from edge.vision.face import Box, Image
from edge.vision.light import lift_shadows
from edge.vision.network import Network
from edge.vision.warp import Crop, as_complex

# For each model, its grids of anchors: (cells along a side, anchors in a cell).
_GRIDS = {models.NEAR_DETECTOR: ((16, 2), (8, 6)), models.FAR_DETECTOR: ((48, 1),)}
MIN_SCORE = 0.5
_MIN_LOGIT = math.log(MIN_SCORE / (1 - MIN_SCORE))
_SAME_FACE_IOU = 0.3


@dataclass(frozen=True, slots=True)
class Detection:
    box: Box
    angle: float  # of the line through the eyes, in radians
    score: float  # from 0.5 to 1


class Detector:
    def __init__(self, model: str) -> None:
        self._network = Network(model, mean=127.5, scale=127.5)
        grids = []
        for cells, repeats in _GRIDS[model]:
            centres = (np.arange(cells) + 0.5) * self._network.side / cells
            grids.append(np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2).repeat(repeats, axis=0))
        self._anchors = np.concatenate(grids).astype(np.float32)

    def __call__(self, image: Image, view: Box) -> list[Detection]:
        """The faces in the square around `view`, which may reach beyond the image. Surest first."""
        crop = Crop.around(complex(*view.centre), max(view.width, view.height), 0, self._network.side)
        offsets, logits = self._network(lift_shadows(crop.cut(image)))
        logits = logits.ravel()
        hits = np.flatnonzero(logits > _MIN_LOGIT)
        hits = hits[np.argsort(-logits[hits])]
        # A row holds the centre, the size, the two eyes, and four more points that are not needed.
        rows = offsets[0, hits, :8].reshape(-1, 4, 2)
        rows[:, [0, 2, 3]] += self._anchors[hits, None]
        scores = 1 / (1 + np.exp(-logits[hits]))
        keep = (rows[:, 1] > 0).all(axis=1)
        rows, scores = rows[keep], scores[keep]

        detections = []
        while len(rows):
            low, high, areas = (
                rows[:, 0] - rows[:, 1] / 2,
                rows[:, 0] + rows[:, 1] / 2,
                rows[:, 1].prod(axis=1),
            )
            shared = (np.minimum(high, high[0]) - np.maximum(low, low[0])).clip(0).prod(axis=1)
            same = shared > _SAME_FACE_IOU * (areas + areas[0] - shared)
            mean = np.average(rows[same], axis=0, weights=scores[same]).astype(np.float32)
            x, y = crop.to_image(mean[0] - mean[1] / 2).tolist()
            width, height = (mean[1] * abs(crop.step)).tolist()
            angle = cmath.phase(as_complex(mean[3] - mean[2]).item())
            detections.append(Detection(Box(x, y, width, height), angle, float(scores[0])))
            rows, scores = rows[~same], scores[~same]
        return detections
