"""Whether a camera sees anything at all. Tape, paint, a hand and darkness all leave no edges."""

import cv2
import numpy as np

from edge.vision.face import Image

_THUMBNAIL = (32, 24)  # so small that the sensor's noise averages out
_LEAST_EDGE = 6  # grey levels


def is_featureless(image: Image) -> bool:
    step = max(image.shape[1] // 320, 1)
    thumbnail = cv2.resize(image[::step, ::step, 1].astype(np.float32), _THUMBNAIL, interpolation=cv2.INTER_AREA)
    edges = np.abs(cv2.Laplacian(thumbnail, cv2.CV_32F)[1:-1, 1:-1])
    return bool(np.quantile(edges, 0.97) < _LEAST_EDGE)
