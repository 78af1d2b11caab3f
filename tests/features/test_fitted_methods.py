import numpy as np
import pytest
from sklearn.decomposition import KernelPCA

from edge.errors import UsageError
from edge.features.feature import unit
from edge.features.pixels import SMALL_SHAPE, on_grid
from edge.features.quotient import Lights, standardised, toned
from edge.features.quotient_fitting import fit_lights
from edge.features.subspace import Subspace
from edge.features.subspace_fitting import _infomax, fit_subspace
from edge.recognition.settings import SUBSPACES


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    return unit((rng.random((8, 1, 50)) + 0.3 * rng.random((8, 6, 50))).reshape(48, 50)), np.arange(48) // 6


@pytest.mark.parametrize("method", SUBSPACES)
def test_each_method_gives_plain_arrays_in_which_people_stand_apart(rows, method):
    pixels, labels = rows
    arrays = fit_subspace(method, pixels[::2], labels[::2], 7)
    assert all(array.dtype == np.float32 for array in arrays.values())
    vectors = Subspace(method, "none", arrays).transform(pixels)
    assert (
        vectors.shape == (48, 7)
        and (labels[::2][(vectors[1::2] @ vectors[::2].T).argmax(axis=1)] == labels[1::2]).all()
    )


def test_kernel_pca_is_scikit_learns(rows):
    pixels, labels = rows
    arrays = fit_subspace("kpca", pixels, labels, 5)
    expected = unit(KernelPCA(5, kernel="rbf", gamma=float(arrays["gamma"])).fit_transform(pixels))
    found = Subspace("kpca", "none", arrays).transform(pixels)
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-2)


def test_infomax_unmixes_sparse_sources():
    rng = np.random.default_rng(0)
    mixing = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    recovered = np.abs(_infomax(mixing @ rng.laplace(0, 0.5**0.5, (3, 3000))) @ mixing)
    assert (recovered.max(axis=1) > 0.85 * recovered.sum(axis=1)).all()


@pytest.mark.parametrize(
    ("method", "chosen", "dim", "cause"),
    [
        ("pca", [0, 6, 6, 6, 12], None, "at least 4 different faces, and there are 3"),
        ("nmf", range(6), None, "one person"),
        ("lda", range(0, 48, 6), None, "several faces"),
        ("kfda", range(48), 8, "at most 7 dimensions from 8 people"),
        ("lpp", range(12), 12, "at most 11 dimensions from 12 different faces"),
    ],
)
def test_what_the_data_cannot_give_is_named(rows, method, chosen, dim, cause):
    with pytest.raises(UsageError, match=cause):
        fit_subspace(method, rows[0][list(chosen)], rows[1][list(chosen)], dim)


@pytest.mark.parametrize("method", SUBSPACES)
def test_the_least_data_that_is_accepted_can_be_fitted(rows, method):
    chosen = [0, 1, 6, 12]
    assert np.isfinite(fit_subspace(method, rows[0][chosen], rows[1][chosen], None)["projection"]).all()


def test_relighting_finds_people_whom_plain_correlation_loses_in_a_side_light():
    rng, (y, x) = np.random.default_rng(0), np.indices(SMALL_SHAPE).reshape(2, -1) / 25 - 1
    skins, turns = (
        1 + 0.1 * rng.random((30, x.size)) + 0.2 * rng.normal(size=(30, 1)) * x,
        np.linspace(0, 6, 24)[:, None],
    )
    lamps = 1.02 + np.tanh(3 * (x * np.cos(turns) + y * np.sin(turns)))
    lights = Lights(fit_lights("quotient", unit((skins[:10, None] * lamps).reshape(240, -1)), 20)["basis"])
    enrolled, probes = toned(skins[10:]), toned(skins[10:] * lamps[:20])
    assert [lights.correlations(enrolled, probe).argmax() for probe in probes] == list(range(20))
    assert ((standardised(probes) @ standardised(enrolled).T).argmax(axis=1) == np.arange(20)).mean() < 0.5


def test_decimation_keeps_pixels_and_block_means_average_them():
    image = np.arange(36, dtype=np.float32).reshape(6, 6) ** 2
    assert list(on_grid(image, 4, decimate=True)) == list(image[1::3, 1::3].ravel())
    assert on_grid(image, 4, decimate=False)[0] == pytest.approx(image[:3, :3].mean())
