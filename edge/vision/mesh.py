"""MediaPipe's face mesh: 468 landmarks, and how sure the network is that they lie on a face."""

import cv2

from edge.vision import models
from edge.vision.face import MESH_POINTS, Box, Image, Landmarks
from edge.vision.light import lift_shadows
from edge.vision.network import Network
from edge.vision.warp import Crop

_MARGIN = 1.5  # the mesh was trained on crops of this many times the face's size


class Mesh:
    def __init__(self) -> None:
        self._network = Network(models.MESH, mean=0, scale=255)

    def fit(self, image: Image, box: Box, angle: float) -> Landmarks:
        """The face in this box, whose eyes lie at this angle. If there is none, the confidence is low."""
        side = _MARGIN * max(box.width, box.height)
        crop = Crop.around(complex(*box.centre), side, angle, self._network.side)
        points, log_odds = self._network(lift_shadows(crop.cut(image, cv2.BORDER_REPLICATE)))
        return Landmarks(crop.to_image(points.reshape(MESH_POINTS, 3)), float(log_odds.item()))

    def refit(self, image: Image, earlier: Landmarks) -> Landmarks:
        """The face at the place of earlier landmarks."""
        return self.fit(image, earlier.box, earlier.roll)
