import numpy as np
import pytest

from edge.sparse import Dictionary, class_residuals, concentration_index, fuse_residuals

ATOMS, LABELS = np.eye(4), np.array([0, 0, 1, 2])


def code_of(*y):
    return Dictionary(ATOMS).solve(y, penalty=0)


def test_each_class_removes_only_its_own_part():
    y = np.array([3.0, 4.0, 12.0, 0.0])
    np.testing.assert_allclose(class_residuals(ATOMS, LABELS, 3, y, code_of(*y)), [12, 5, 13])


def test_an_empty_code_leaves_the_whole_signal():
    y = np.array([3.0, 4.0, 0.0, 0.0])
    np.testing.assert_allclose(class_residuals(ATOMS, LABELS, 3, y, code_of(0, 0, 0, 0)), [5, 5, 5])


@pytest.mark.parametrize(("y", "sci"), [((1, -2, 0, 0), 1), ((1, 1, 2, -2), 0), ((1, 1, 1, 0), 0.5), ((0,) * 4, 0)])
def test_concentration(y, sci):
    assert concentration_index(LABELS, 3, code_of(*y)) == pytest.approx(sci)


def test_one_class_shows_no_concentration():
    assert concentration_index(np.zeros(4, int), 1, code_of(1, 0, 0, 0)) == 0


def test_fusion_ignores_each_channels_scale():
    fused = fuse_residuals([np.array([1.0, 3.0]), np.array([600.0, 400.0]), np.zeros(2)], [2, 1, 1])
    np.testing.assert_allclose(fused, [0.4, 0.6])
