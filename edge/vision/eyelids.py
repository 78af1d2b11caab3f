"""How far the eyes are open, by MediaPipe's iris network. The face mesh only half closes them in a blink."""

import cmath

import cv2
import numpy as np

from edge.vision import models
from edge.vision.face import AlignedFace
from edge.vision.light import lift_shadows
from edge.vision.network import Network
from edge.vision.warp import Crop, as_complex

_MARGIN = 2.3  # the network was trained on crops of this many times the eye's width
_CORNERS, _LOWER_LID, _UPPER_LID = (0, 8), np.s_[3:6], np.s_[11:14]  # in its outline of the eye


class Eyelids:
    def __init__(self) -> None:
        self._network = Network(models.IRIS, mean=0, scale=255)

    def __call__(self, face: AlignedFace) -> tuple[float, float]:
        """The gap between each eye's lids, over its width."""
        return self._opening(face, [33, 133], mirrored=False), self._opening(face, [362, 263], mirrored=True)

    def _opening(self, face: AlignedFace, corners: list[int], mirrored: bool) -> float:
        """The network knows only the eye on the image's left."""
        left, right = as_complex(face.landmarks.points[corners])
        crop = Crop.around((left + right) / 2, _MARGIN * abs(right - left), cmath.phase(right - left), 64)
        eye = lift_shadows(crop.cut(face.image, cv2.BORDER_REPLICATE))
        outline = as_complex(self._network(eye[:, ::-1] if mirrored else eye)[0].reshape(-1, 3))
        width = abs(outline[_CORNERS[0]] - outline[_CORNERS[1]])
        return float(np.abs(outline[_UPPER_LID] - outline[_LOWER_LID]).mean() / width)
