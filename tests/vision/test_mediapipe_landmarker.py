import importlib.util
import os

import numpy as np
import pytest

from tests.scenes import portrait, save
from tools.rig import logged

INSTALLED = bool(importlib.util.find_spec("mediapipe") or os.environ.get("LASSOGATE_REQUIRE_MEDIAPIPE"))
needs_mediapipe = pytest.mark.skipif(not INSTALLED, reason="needs the extra [mediapipe], in its own environment")
CONFIG = '[landmarks]\nbackend = "mediapipe"\n'


@needs_mediapipe
def test_our_landmarks_agree_with_the_packages(engine, orl):
    from edge.vision.mediapipe_landmarker import MediaPipeLandmarker

    reference, errors = MediaPipeLandmarker(), []
    for image in (portrait(photo) for photos in orl for photo in photos[:5]):
        (ours,), (theirs,) = engine.landmarker.find(image, thorough=True), reference.find(image)
        errors += list(np.linalg.norm((ours.points - theirs.points)[:, :2], axis=1) / theirs.eye_distance)
    print(f"median error: {np.median(errors):.2%} of the eye distance, over {len(errors) // 468} faces")
    assert np.median(errors) < 0.03


@needs_mediapipe
def test_the_daemon_recognises_with_it(lassogate, state, orl, tmp_path):
    (state.folder / "config.toml").write_text(CONFIG)
    assert lassogate("enroll", "A", *orl[0][:5]).status == 0
    for number in range(6):
        save(portrait(orl[0][6]), tmp_path / "frames" / f"{number}.png")
    assert lassogate("run", "--source", tmp_path / "frames").status == 0
    assert [event.name for event in logged(state)] == ["A"]


@pytest.mark.skipif(INSTALLED, reason="the package is installed")
def test_without_the_package_the_error_says_what_to_install(lassogate, state, orl):
    (state.folder / "config.toml").write_text(CONFIG)
    lassogate("identify", orl[0][0]).assert_one_line(2, "[mediapipe]")
