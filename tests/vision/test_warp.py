import numpy as np
import pytest

from edge.vision.warp import Crop


@pytest.mark.parametrize("seed", range(20))
def test_a_spot_lands_where_its_coordinates_say_at_any_turn_and_scale(seed):
    rng = np.random.default_rng(seed)
    crop = Crop.around(complex(*rng.uniform(250, 350, 2)), rng.uniform(60, 700), rng.uniform(-3, 3), 96)
    spot = crop.to_image(rng.uniform(40, 56, 2).astype(np.float32))
    y, x = np.mgrid[:600, :600] + 0.5
    glow = 255 * np.exp(-((x - spot[0]) ** 2 + (y - spot[1]) ** 2) / (2 * (4 * abs(crop.step)) ** 2))
    cut = crop.cut(np.dstack([glow.round().astype(np.uint8)] * 3))[..., 0]
    centre = [np.average(axis + 0.5, weights=cut) for axis in np.mgrid[:96, :96][::-1]]
    np.testing.assert_allclose(centre, crop.from_image(spot), atol=0.05)


def test_shrinking_averages_noise_instead_of_sampling_it():
    noise = np.random.default_rng(0).integers(256, size=(900, 900, 3), dtype=np.uint8)
    assert Crop.around(450 + 450j, 600, 0.3, 100).cut(noise).std() < noise.std() / 5


def test_a_crop_wholly_outside_the_image_is_black():
    assert not Crop.around(5000 + 0j, 900, 0, 32).cut(np.full((50, 50, 3), 9, np.uint8)).any()
