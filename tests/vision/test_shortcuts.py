"""The two ways in which tracking saves running a network."""

import numpy as np
import pytest

from edge.vision.anchor import Anchor
from edge.vision.motion import MotionGate
from tests.scenes import portrait, scene
from tools.puppet import turned


@pytest.mark.parametrize(("light", "noise"), [(1, 0), (1, 5), (0.3, 10)])
def test_noise_keeps_the_gate_shut_but_for_a_look_now_and_then_and_a_small_face_opens_it(orl, light, noise):
    rng, gate = np.random.default_rng(0), MotionGate()

    def seen(image, number):
        return gate.is_open(rng.normal(light * image, noise).clip(0, 255).astype(np.uint8), number / 8)

    assert [number for number in range(40) if seen(scene(), number)] == [0, 1, 2, 3, 4, 20, 36]
    assert seen(scene((orl[0][0], 500, 40, 0.5)), 40)


def test_the_slowest_change_adds_up():
    gate = MotionGate()
    opened = [gate.is_open(np.full((48, 64, 3), level // 4, np.uint8), 0) for level in range(60)]
    assert not opened[6] and any(opened[6:])


def test_landmarks_are_carried_through_a_small_shift_but_not_a_turn_or_a_swap(engine, orl):
    image = portrait(orl[4][6])
    (face,) = engine.landmarker.find(image)
    anchor = Anchor(image, face, 0)
    carried = anchor.carried_to(np.roll(image, (1, -2), axis=(0, 1)))
    np.testing.assert_allclose(carried.points - face.points, np.tile([-2, 1, 0], (468, 1)), atol=0.4)
    for other in (turned(image, face, 8), portrait(orl[5][6]), scene(), image[:400]):
        assert anchor.carried_to(other) is None
