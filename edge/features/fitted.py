"""The arrays that ship with the package. `tools/fit.py` makes them; each is an aggregate of many people."""

from functools import cache
from pathlib import Path

import numpy as np

from edge.features.feature import Vector
from edge.vision.align import FACE_SIDE
from edge.vision.face import AlignedFace, Image, Landmarks

PATH = Path(__file__).with_name("fitted.npz")


@cache
def fitted(group: str) -> dict[str, Vector]:
    """The arrays stored as `group:name`, by name. Empty if nothing was fitted for this group."""
    with np.load(PATH) as stored:
        names = [key.rpartition(":")[2] for key in stored.files if key.rpartition(":")[0] == group]
        return {name: stored[f"{group}:{name}"].astype(np.float32) for name in names}


def average_face(image: Image | None = None) -> AlignedFace:
    """An aligned image (by default a plain grey one) with the landmarks of the average face."""
    plain = np.full((FACE_SIDE, FACE_SIDE, 3), 128, np.uint8)
    return AlignedFace(plain if image is None else image, Landmarks(fitted("landmarks")["mean"]))
