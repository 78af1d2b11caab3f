"""Photos of a sample person, and a camera's frames in which they blink, for the installer's trial."""

import shutil
import sys
from pathlib import Path

import cv2
import numpy as np

from edge.lab.sample_faces import sample_faces
from edge.vision.landmarker import LiteRtLandmarker
from edge.vision.photos import read_photo
from tools.puppet import eyes_shut

if __name__ == "__main__":
    photos, camera = (Path(sys.argv[1], name) for name in ("photos", "camera"))
    *enrolled, _, shown = [files for files in sample_faces().values() if len(files) >= 8][4][:7]
    for folder in (photos, camera):
        folder.mkdir()
    for path in enrolled:
        shutil.copyfile(path, photos / path.name)
    large = cv2.resize(read_photo(shown).image, None, fx=2, fy=2)
    image = np.pad(large, ((128, 128), (228, 228), (0, 0)), constant_values=70).astype(np.uint8)
    for number, frame in enumerate([image] * 4 + [eyes_shut(image, *LiteRtLandmarker().find(image))] * 2):
        cv2.imwrite(str(camera / f"{number}.png"), frame[..., ::-1])
