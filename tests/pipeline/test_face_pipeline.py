"""What happens at a door, as frames, and the verdicts that each scene earns."""

import cv2
import numpy as np
import pytest

from edge.devices.camera import Frame
from edge.lab.evaluation import Evaluation, Method
from edge.pipeline.face_pipeline import FacePipeline
from tests.scenes import portrait, scene
from tools.degradations import paint

FPS = 10


@pytest.fixture(scope="module")
def verdicts(engine, orl):
    """With the first two subjects enrolled, as A and B."""
    evaluation = Evaluation(engine, Method(screened=True))
    recogniser = evaluation.enrol({name: evaluation.describe(orl[index][:5]) for index, name in enumerate("AB")})

    def play(images):
        pipeline = FacePipeline(engine.landmarker, recogniser)
        frames = (Frame(image, number / FPS) for number, image in enumerate(images))
        seen = [verdict for frame in frames for verdict in pipeline.see(frame)] + pipeline.visits.end_all()
        assert len({verdict.track for verdict in seen}) == len(seen)
        return [verdict.person_id or f"{verdict.outcome}: {verdict.reason}" for verdict in seen]

    return play


def held(image, seconds):
    return [image] * int(seconds * FPS)


def test_a_member_is_named_by_the_second_frame(verdicts, orl):
    assert verdicts([portrait(orl[0][6])] * 2) == ["A"]


def test_a_stranger_who_lingers_is_one_unknown(verdicts, orl):
    assert verdicts(image for photo in orl[2] for image in held(portrait(photo), 1.3)) == ["unknown: no_match"]


def test_poor_first_frames_bring_no_unknown_before_the_name(verdicts, orl):
    sharp = portrait(orl[0][6])
    approach = [cv2.GaussianBlur(sharp, (0, 0), sigma) for sigma in np.linspace(9, 1, 6 * FPS)]
    assert verdicts(approach + held(sharp, 1)) == ["A"]


def test_a_face_that_is_never_usable_is_one_unassessed(verdicts, orl):
    assert verdicts(held(cv2.GaussianBlur(portrait(orl[0][6]), (0, 0), 7), 18)) == ["unassessed: blurred"]


def test_night_noise_is_no_event(verdicts):
    rng = np.random.default_rng(0)
    assert verdicts(rng.poisson(8, (240, 320, 3)).astype(np.uint8) for _ in range(100)) == []


def test_a_short_absence_is_the_same_visit_and_a_long_one_is_not(verdicts, orl):
    left, right = held(scene((orl[0][6], 20, 100, 2)), 1), held(scene((orl[0][7], 430, 100, 2)), 1)
    assert verdicts(left + held(scene(), 1) + right) == ["A"]
    assert verdicts(left + held(scene(), 4) + right) == ["A", "A"]


def test_people_who_take_each_others_place_are_separate_visits(verdicts, orl):
    queue = [image for person in (0, 2, 1, 3) for image in held(portrait(orl[person][6]), 3.5)]
    assert verdicts(queue) == ["A", "unknown: no_match", "B", "unknown: no_match"]


@pytest.mark.parametrize(("other", "expected"), [(1, "B"), (2, "unknown: no_match")])
def test_people_who_cross_do_not_swap(verdicts, orl, other, expected):
    crossing = [scene((orl[0][6], x, 120, 1.6), (orl[other][6], 480 - x, 130, 1.6)) for x in range(10, 480, 12)]
    assert sorted(verdicts(crossing)) == ["A", expected]


@pytest.mark.parametrize("part", ["mask", "eyes"])
def test_a_covered_face_gets_the_right_name_or_none(verdicts, engine, orl, part):
    named = []
    for index, photos in enumerate(orl[:8]):
        image = portrait(photos[6])
        paint(image, *engine.landmarker.find(image), part, np.random.default_rng(index))
        names = [verdict for verdict in verdicts(held(image, 0.6)) if ":" not in verdict]
        assert names in ([], list("AB"[index : index + 1]))
        named += names
    assert named
