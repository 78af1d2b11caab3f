import cv2
import numpy as np
import pytest

from edge.vision.measured_face import MeasuredFace, clear_subject
from edge.vision.photos import read_photo
from edge.vision.quality import TO_ENROL, TO_RECOGNISE, Flaw
from edge.vision.tracking import Tracker
from tests.scenes import portrait, scene


def test_near_and_far_faces_are_found_in_one_frame(engine, orl):
    # At 3 m, a 720p camera with a 62-degree view puts the eyes 22 pixels apart.
    placed = [(orl[0][0], 60, 200, 3.5), (orl[1][0], 600, 250, 1.5), (orl[3][0], 1000, 300, 0.65)]
    image = scene(*placed, size=(1280, 720))
    tracker = Tracker(engine.landmarker)
    tracker.update(image, 0)
    faces = sorted((track.landmarks for track in tracker.update(image, 0.4)), key=lambda face: face.box.x)
    assert len(faces) == 3 and faces[2].eye_distance < 24
    for face, (_, x, y, scale) in zip(faces, placed, strict=True):
        assert face.box.centre == pytest.approx((x + 46 * scale, y + 66 * scale), abs=12 * scale)
        assert MeasuredFace.of(image, face).quality.flaw(TO_RECOGNISE) is None


def test_noise_holds_no_face(engine):
    rng = np.random.default_rng(0)
    for level in (5, 20, 60, 128):
        noise = rng.normal(level, level / 3, (480, 640, 3)).clip(0, 255).astype(np.uint8)
        assert engine.landmarker.find(noise, thorough=True) == []


@pytest.mark.parametrize(
    "change", [lambda image: image // 10, lambda image: image[25:105, 10:82]], ids=["dark", "tight"]
)
def test_a_dark_face_and_a_tight_crop_are_found(engine, orl, change):
    assert len(engine.landmarker.find(change(read_photo(orl[0][0]).image), thorough=True)) == 1


def test_alignment_undoes_a_turn_and_a_zoom(engine, orl):
    upright = portrait(orl[0][0])
    turned = cv2.warpAffine(upright, cv2.getRotationMatrix2D((320, 240), 25, 1.4), (640, 480))
    first, second = (MeasuredFace.of(image, *engine.landmarker.find(image)).face for image in (upright, turned))
    assert np.abs(first.landmarks.points - second.landmarks.points)[:, :2].mean() < 1
    assert np.corrcoef(first.image[60:160, 50:140].ravel(), second.image[60:160, 50:140].ravel())[0, 1] > 0.95


@pytest.mark.parametrize(
    ("change", "flaw"),
    [
        (lambda image: image, None),
        (lambda image: cv2.GaussianBlur(image, (0, 0), 5), Flaw.BLURRED),
        (lambda image: image // 8, Flaw.TOO_DARK),
        (lambda image: 200 + image // 5, Flaw.TOO_BRIGHT),
        (lambda image: 100 + image // 10, Flaw.LOW_CONTRAST),
        (lambda image: np.random.default_rng(0).normal(image, 45).clip(0, 255).astype(np.uint8), Flaw.NOISY),
        (lambda image: image[:290], Flaw.CUT_OFF),
    ],
)
def test_each_flaw_is_named(engine, orl, change, flaw):
    image = portrait(orl[0][0])
    (landmarks,) = engine.landmarker.find(image)
    assert MeasuredFace.of(change(image), landmarks).quality.flaw(TO_ENROL) == flaw


@pytest.mark.parametrize(
    ("layout", "subject"),
    [
        ([(40, 100, 2.5), (450, 150, 1)], 0),
        ([(30, 150, 1.2), (235, 120, 1.8)], 1),
        ([(100, 130, 2), (360, 130, 2)], None),
        ([(50, 140, 1.7), (240, 140, 1.7), (430, 140, 1.7)], None),
    ],
)
def test_a_group_photo_has_a_subject_only_where_that_is_clear(engine, orl, layout, subject):
    image = scene(*((orl[0][0], *place) for place in layout))
    faces = sorted(engine.landmarker.find(image, thorough=True), key=lambda face: face.box.x)
    assert len(faces) == len(layout)
    assert clear_subject(faces, image) is (None if subject is None else faces[subject])


def test_a_track_survives_movement_and_a_short_gap_but_not_a_long_one(engine, orl):
    tracker = Tracker(engine.landmarker)

    def ids(x, now):
        return [track.id for track in tracker.update(scene((orl[0][0], x, 100, 2)) if x else scene(), now)]

    assert [ids(100 + 15 * step, step / 10) for step in range(10)] == [[1]] * 10
    assert (ids(None, 1.0), ids(240, 2.0), ids(None, 2.1), ids(240, 9.0)) == ([], [1], [], [2])
