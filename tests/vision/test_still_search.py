import numpy as np
import pytest

from edge.vision.measured_face import MeasuredFace
from edge.vision.quality import TO_ENROL, Flaw
from edge.vision.still_search import find_in_still
from tests.scenes import portrait, save, scene


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_a_turned_photo_gives_the_upright_ones_face(engine, orl, quarter_turns):
    for photos in orl:
        upright = scene((photos[0], 60, 30, 2), size=(400, 300))
        turned = np.ascontiguousarray(np.rot90(upright, quarter_turns))
        first, second = (
            MeasuredFace.of(image, *find_in_still(engine.landmarker, image)) for image in (upright, turned)
        )
        boxes = np.s_[60:160, 50:140]
        assert np.corrcoef(first.face.image[boxes].ravel(), second.face.image[boxes].ravel())[0, 1] > 0.85


def test_an_upside_down_photo_enrols_and_identifies(lassogate, state, orl, tmp_path):
    enrolled, shown = (save(portrait(orl[0][n])[::-1, ::-1], tmp_path / f"{n}.png") for n in (0, 2))
    assert lassogate("enroll", "A", enrolled).status == 0
    assert [line["faces"][0]["name"] for line in lassogate("identify", orl[0][1], shown, "--json").lines] == ["A", "A"]


def test_a_garbled_fit_is_not_good_enough_to_enrol(engine, orl):
    """As a camera that is mounted upside down would give it."""
    images = [np.ascontiguousarray(portrait(photo)[::-1, ::-1]) for photos in orl for photo in photos[:3]]
    flaws = [
        MeasuredFace.of(image, face).quality.flaw(TO_ENROL)
        for image in images
        for face in engine.landmarker.find(image)
    ]
    assert Flaw.POORLY_FITTED in flaws and None not in flaws
