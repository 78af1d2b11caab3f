"""The faces that arrays are fitted on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from edge.files.listing import files_below
from edge.vision.face import AlignedFace
from edge.vision.landmarker import LiteRtLandmarker
from edge.vision.measured_face import MeasuredFace, off_centre
from edge.vision.photos import read_photo
from edge.vision.quality import TO_RECOGNISE
from edge.vision.still_search import find_in_still
from tools.fit.statistics import Labels


@dataclass(frozen=True)
class Subjects:
    """The central face of each usable photo below a folder."""

    photos: list[Path]
    faces: list[AlignedFace]

    @classmethod
    def below(cls, folder: Path) -> "Subjects":
        landmarker, subjects = LiteRtLandmarker(), cls([], [])
        for photo in tqdm(files_below(folder), f"aligning {folder.name}", disable=None):
            image = read_photo(photo).image
            if found := find_in_still(landmarker, image):
                measured = MeasuredFace.of(image, min(found, key=lambda face: off_centre(face, image)))
                if not measured.quality.flaw(TO_RECOGNISE):
                    subjects.photos.append(photo)
                    subjects.faces.append(measured.face)
        return subjects

    @property
    def labels(self) -> Labels:
        """Where each person has a folder."""
        return np.unique([photo.parent.name for photo in self.photos], return_inverse=True)[1]
