"""Photos of a sample person, a camera's frames in which they sway, and stand-ins that take those for live."""

import shutil
import sys
from pathlib import Path

import cv2

from edge.lab.sample_faces import sample_faces
from edge.vision.photos import read_photo
from tools.puppet import in_room, swaying
from tools.research_models import with_spoof_stand_ins

if __name__ == "__main__":
    photos, camera = (Path(sys.argv[1], name) for name in ("photos", "camera"))
    *enrolled, _, shown = [files for files in sample_faces().values() if len(files) >= 8][4][:7]
    for folder in (photos, camera):
        folder.mkdir()
    for path in enrolled:
        shutil.copyfile(path, photos / path.name)
    for number, frame in enumerate(in_room(swaying(read_photo(shown).image))):
        cv2.imwrite(str(camera / f"{number}.png"), frame[..., ::-1])
    with_spoof_stand_ins(Path(sys.argv[1], "stand-ins"))
