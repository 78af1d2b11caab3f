import numpy as np
import pytest
from sklearn.linear_model import lars_path

from edge.sparse import Dictionary, forward_selection, forward_stagewise
from tests.sparse.test_dictionary import assert_optimal, dense, unit_rows


@pytest.fixture
def correlated():
    rng = np.random.default_rng(3)
    return unit_rows(rng.normal(size=(12, 30)) + 1.5 * rng.normal(size=30)), rng.normal(size=30)


@pytest.mark.parametrize("seed", range(5))
def test_the_whole_path_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    atoms, y = unit_rows(rng.normal(size=(60, 20)) + 1), rng.normal(size=20)
    alphas, _, expected = lars_path(atoms.T, y, method="lasso", alpha_min=0.01 / 20)
    path = Dictionary(atoms).path(y, 0.01)
    np.testing.assert_allclose([code.penalty for code in path], 20 * alphas[1:], atol=1e-8)
    np.testing.assert_allclose([dense(code, 60) for code in path], expected.T[1:], atol=1e-7)
    for code in path:
        assert_optimal(atoms, y, code, False, 1e-10)


def test_plain_lars_adds_an_atom_a_step_keeps_them_tied_and_ends_at_least_squares():
    crossings = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        atoms, y = unit_rows(rng.normal(size=(12, 14)) + 1), rng.normal(size=14)
        path = Dictionary(atoms).path(y, lasso=False)
        assert [len(code.indices) for code in path] == list(range(1, 13))
        for code in path:
            correlations = atoms[code.indices] @ (y - dense(code, 12) @ atoms)
            np.testing.assert_allclose(np.abs(correlations), code.penalty, atol=1e-9)
        np.testing.assert_allclose(dense(path[-1], 12), np.linalg.lstsq(atoms.T, y, rcond=None)[0], atol=1e-7)
        crossings += len(Dictionary(atoms).path(y)) > 12
    assert crossings


def test_stagewise_nears_the_lasso_and_forward_selection_takes_all_at_once(correlated):
    atoms, y = correlated
    first = np.abs(atoms @ y).argmax()
    penalty = 0.5 * abs(atoms[first] @ y)
    lasso = dense(Dictionary(atoms).solve(y, penalty), 12)
    np.testing.assert_allclose(forward_stagewise(atoms, y, 1e-4, penalty), lasso, atol=0.01)
    greedy = forward_selection(atoms, y)
    assert greedy[first] == pytest.approx(atoms[first] @ y)
    np.testing.assert_allclose(forward_selection(np.eye(3), np.array([0.1, -3, 2]), max_residual=0.5), [0, -3, 2])
