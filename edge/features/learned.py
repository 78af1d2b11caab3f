"""The vector that a recognition network gives for a face."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.features.face_networks import FaceNetwork, Template
from edge.features.feature import Vector, remembered, unit
from edge.features.fitted import average_face
from edge.features.occlusion import find_cover
from edge.vision.align import FACE_SIDE, fit_crop
from edge.vision.face import MOUTH_CORNERS, NOSE_TIP, AlignedFace, Image, Landmarks
from edge.vision.light import lift_shadows
from edge.vision.warp import as_complex

# The first view shows a little more of the head than the template does. Two views that differ in size, as well as by
# mirroring, cancel more of each other's errors.
_FIRST_ZOOM = 0.95
_ABOVE_A_MASK = [33, 133, 263, 362, 70, 300, 105, 334, 168, 9, 10, 127, 356]  # eyes, brows, forehead and temples


@dataclass(frozen=True)
class Learned:
    network: FaceNetwork

    @property
    def name(self) -> str:
        return f"learned/{self.network.name}"

    def __call__(self, face: AlignedFace, thorough: bool = False) -> Vector:
        vector = _first_view(face, self.network)
        return unit(vector + _mirrored_view(face, self.network) if thorough else vector)


@remembered
def _first_view(face: AlignedFace, network: FaceNetwork) -> Vector:
    return network.run(_crop(face, network.template, _FIRST_ZOOM))[0].ravel()


@remembered
def _mirrored_view(face: AlignedFace, network: FaceNetwork) -> Vector:
    return network.run(np.asarray(cv2.flip(_crop(face, network.template, 1), 1), np.uint8))[0].ravel()


def _crop(face: AlignedFace, template: Template, zoom: float) -> Image:
    landmarks = _average_under(face.landmarks) if find_cover(face).hides_mouth else face.landmarks
    anchors = np.vstack([landmarks.eyes, landmarks.points[[NOSE_TIP, *MOUTH_CORNERS], :2]])
    middle = template.points.mean()
    crop = fit_crop(anchors, middle + zoom * (template.points - middle), template.side)
    return lift_shadows(crop.cut(face.image, cv2.BORDER_REPLICATE))


def _average_under(masked: Landmarks) -> Landmarks:
    """The average face's landmarks, laid over what a mask leaves visible. The mesh misplaces a mouth it cannot see."""
    average = average_face().landmarks.points
    placing = fit_crop(masked.points[_ABOVE_A_MASK], as_complex(average[_ABOVE_A_MASK]), FACE_SIDE)
    return Landmarks(placing.to_image(average))
