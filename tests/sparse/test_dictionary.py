from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Lasso, lars_path

from edge.sparse import CompactDictionary, Dictionary, Stop


def dense(code, count):
    weights = np.zeros(count)
    weights[code.indices] = code.weights
    return weights


def unit_rows(matrix):
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


def assert_optimal(atoms, y, code, positive, tolerance):
    atoms, y = atoms.astype(float), y.astype(float)
    residual = y - dense(code, len(atoms)) @ atoms
    correlation = atoms @ residual
    scale = np.linalg.norm(atoms, axis=1).max()
    slack = tolerance * scale * (np.linalg.norm(y) + scale * np.abs(code.weights).sum())
    assert (correlation if positive else np.abs(correlation)).max() <= code.penalty + slack
    np.testing.assert_allclose(correlation[code.indices], code.penalty * np.sign(code.weights), atol=slack)
    assert code.residual_norm == pytest.approx(np.linalg.norm(residual), abs=slack / scale + 1e-30)
    assert len(set(code.indices)) == len(code.indices)
    assert (code.weights > 0).all() if positive else (code.weights != 0).all()


def problem(kind, rng):
    count, dim = rng.integers(1, 80), rng.integers(1, 30)
    atoms, y = unit_rows(rng.normal(size=(count, dim))), rng.normal(size=dim)
    some = rng.integers(count, size=count)
    match kind:
        case "duplicates":
            atoms = np.vstack([atoms, atoms[some], -atoms[some[::2]]])
        case "near duplicates":
            atoms = np.vstack([atoms, atoms[some] + 10.0 ** -rng.integers(2, 9) * rng.normal(size=atoms.shape)])
        case "collinear":
            atoms = np.vstack([atoms, (atoms + atoms[some]) / 2, atoms[some] * 2, np.zeros((1, dim))])
        case "low rank":
            atoms = rng.normal(size=(count, 3)) @ rng.normal(size=(3, dim))
        case "ties":
            atoms = np.vstack([rng.integers(-1, 2, size=(count, dim)), np.ones(dim)])
            y = rng.integers(-2, 3, size=dim)
        case "binary ties":
            atoms, y = np.vstack([rng.integers(2, size=(count, dim)), np.eye(dim)]), np.ones(dim)
        case "coherent":
            atoms, y = unit_rows(atoms * 0.05 + 1), y * 0.05 + 1
        case "scaled":
            atoms, y = atoms * 10 ** rng.uniform(-1, 3, size=(count, 1)), y * 1e3
        case "an atom":
            y = atoms[0]
    return atoms, y


KINDS = ["plain", "duplicates", "near duplicates", "collinear", "low rank", "ties", "binary ties", "coherent"]


@pytest.mark.parametrize("kind", [*KINDS, "scaled", "an atom"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float64, 1e-11)])
@pytest.mark.parametrize("memory_mb", [0, 128])
def test_solutions_meet_the_optimality_conditions(kind, dtype, tolerance, memory_mb):
    for seed in range(150):
        atoms, y = (array.astype(dtype) for array in problem(kind, np.random.default_rng(seed)))
        dictionary = Dictionary(atoms, memory_mb=memory_mb)
        dictionary._solver.newcomers = [2, 7, 28][seed % 3]  # small working sets take many rounds
        for positive in (False, True):
            for penalty in (0.5, 0.01, 0):
                code = dictionary.solve(y, penalty, positive)
                assert (code.stop, code.penalty) == (Stop.PENALTY, pytest.approx(penalty, abs=1e-9)), seed
                assert_optimal(atoms, y, code, positive, tolerance)


@pytest.mark.parametrize("kind", [*KINDS, "scaled", "an atom"])
def test_a_compact_dictionary_is_optimal_for_the_atoms_that_it_keeps(kind):
    for seed in range(100):
        atoms, y = problem(kind, np.random.default_rng(seed))
        dictionary = CompactDictionary(atoms.shape[1])
        dictionary.write(0, atoms)
        kept = dictionary.take(np.arange(len(atoms)))
        assert (np.abs(kept - atoms).max(axis=1) <= np.abs(atoms).max(axis=1) / 60_000).all()
        for positive in (False, True):
            assert_optimal(kept, y, dictionary.solve(y, 0.1, positive), positive, 2e-4)


def test_a_compact_dictionary_changes_in_place_and_agrees_with_a_plain_one():
    rng = np.random.default_rng(0)
    atoms = unit_rows(rng.normal(size=(9000, 65)) + np.eye(65)[0] * 10)
    dictionary = CompactDictionary(65)
    for start, rows in ((0, atoms[:4000]), (4000, atoms[:99]), (4000, atoms[4000:])):
        dictionary.write(start, rows)
    dictionary.erase(np.arange(0, 9000, 3))
    atoms[::3] = 0
    for y in unit_rows(atoms[1::900] + rng.normal(0, 0.05, (10, 65))):
        nearest, expected = np.full(5, -1), Dictionary(atoms, 0).solve(y, 0.08, True, max_steps=999)
        code = dictionary.solve(y, 0.08, True, nearest=nearest)
        np.testing.assert_allclose(dense(code, 9000), dense(expected, 9000), atol=1e-3)
        assert list(nearest) == list(np.argsort(-atoms @ y)[:5])


@pytest.fixture
def wide():
    rng = np.random.default_rng(1)
    return unit_rows(rng.normal(size=(200, 40))), rng.normal(size=40)


def test_agrees_with_scikit_learns_path(wide):
    atoms, y = wide
    alphas, _, path = lars_path(atoms.T, y, method="lasso", alpha_min=1e-4)
    for alpha, expected in zip(alphas, path.T, strict=True):
        np.testing.assert_allclose(dense(Dictionary(atoms).solve(y, alpha * len(y)), 200), expected, atol=1e-8)


def test_positive_agrees_with_coordinate_descent(wide):
    atoms, y = wide
    reference = Lasso(0.1 / len(y), fit_intercept=False, positive=True, tol=1e-12, max_iter=10**5)
    code = Dictionary(atoms).solve(y, 0.1, positive=True)
    np.testing.assert_allclose(dense(code, 200), reference.fit(atoms.T, y).coef_, atol=1e-7)


@pytest.mark.parametrize("positive", [False, True])
def test_each_rule_stops_exactly_on_its_limit(wide, positive):
    atoms, y = wide
    dictionary = Dictionary(atoms)
    by_residual = dictionary.solve(y, 0, positive, max_residual=1.5)
    by_l1 = dictionary.solve(y, 0, positive, max_l1=4)
    by_steps = dictionary.solve(y, 0, positive, max_steps=5)
    assert (by_residual.stop, by_residual.residual_norm) == (Stop.RESIDUAL, pytest.approx(1.5))
    assert (by_l1.stop, np.abs(by_l1.weights).sum()) == (Stop.L1_NORM, pytest.approx(4))
    assert (by_steps.stop, by_steps.steps, len(by_steps.indices)) == (Stop.STEPS, 5, 5)
    for code in (by_residual, by_l1, by_steps):
        assert_optimal(atoms, y, code, positive, 1e-12)


@pytest.mark.parametrize(
    ("limits", "stop"),
    [
        ({"penalty": 99}, Stop.PENALTY),
        ({"max_residual": 99}, Stop.RESIDUAL),
        ({"max_l1": 0}, Stop.L1_NORM),
        ({"max_steps": 0}, Stop.STEPS),
    ],
)
def test_a_rule_met_at_the_start_gives_an_empty_code(wide, limits, stop):
    atoms, y = wide
    code = Dictionary(atoms).solve(y, **limits)
    assert (len(code.indices), code.stop, code.residual_norm) == (0, stop, pytest.approx(np.linalg.norm(y)))


def test_a_zero_signal_has_an_empty_code(wide):
    code = Dictionary(wide[0]).solve(np.zeros(40), penalty=0)
    assert (len(code.indices), code.residual_norm, code.steps) == (0, 0, 0)


def recovery_rate(rows, weights, positive):
    """Over random orthogonal matrices, since the thesis does not print the ones it drew."""
    truth = np.zeros(20)
    truth[list(weights)] = list(weights.values())
    recovered = []
    for seed in range(100):
        atoms = np.linalg.qr(np.random.default_rng(seed).normal(size=(20, 20)))[0][:rows].T
        code = Dictionary(atoms).solve(truth @ atoms, 0, positive, max_residual=1e-6)
        assert np.abs(code.weights).sum() <= np.abs(truth).sum() + 1e-6  # a miss is a still smaller solution
        recovered.append(np.allclose(dense(code, 20), truth, atol=1e-3))
    return np.mean(recovered)


def test_thesis_two_weights_from_nine_rows():
    assert recovery_rate(9, {2: 1, 4: -2}, positive=False) > 0.8


def test_thesis_three_weights_from_seven_rows_gain_by_the_positive_lasso():
    weights = {7: 3, 9: 7, 14: 1}
    assert recovery_rate(7, weights, positive=True) > recovery_rate(7, weights, positive=False) + 0.2


@pytest.mark.parametrize("seed", range(5))
def test_thesis_ten_cosines_from_a_hundred_samples(seed):
    rng = np.random.default_rng(seed)
    atoms = np.cos(2 * np.pi * np.outer(np.arange(1000), rng.choice(1001, 100, replace=False)) / 2000)
    truth = np.zeros(1000)
    truth[rng.choice(1000, 10, replace=False)] = rng.uniform(1, 3, 10) * rng.choice([-1, 1], 10)
    code = Dictionary(atoms).solve(truth @ atoms, 0, max_residual=1e-6)
    np.testing.assert_allclose(dense(code, 1000), truth, atol=1e-5)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Dictionary(np.ones(3)), "shape"),
        (lambda: Dictionary(np.ones((0, 3))), "shape"),
        (lambda: Dictionary([[1, np.nan]]), "NaN"),
        (lambda: Dictionary([[1j]]), "real numbers"),
        (lambda: Dictionary(np.eye(2), memory_mb=-1), "memory_mb"),
        (lambda: Dictionary(np.eye(2)).solve([1, 2, 3]), r"shape \(2,\), not \(3,\)"),
        (lambda: Dictionary(np.eye(2)).solve([1, np.nan]), "NaN"),
        (lambda: Dictionary(np.eye(2)).solve([1, np.inf]), "infinity"),
        (lambda: Dictionary(np.eye(2)).solve([1, 2], penalty=-1), "penalty"),
        (lambda: Dictionary(np.eye(2)).solve([1, 2], penalty=np.nan), "NaN"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_the_cache_keeps_to_its_budget(wide):
    assert Dictionary(wide[0], memory_mb=1).cache_bytes == 200 * 200 * 8
    assert Dictionary(wide[0], memory_mb=0.3).cache_bytes == 0


def test_neither_the_callers_edits_nor_other_threads_change_an_answer(wide):
    atoms = np.asfortranarray(wide[0])
    dictionary = Dictionary(atoms)
    signals = np.random.default_rng(2).normal(size=(40, 200)).T
    alone = [dictionary.solve(y) for y in signals]
    atoms[:] = 0
    with ThreadPoolExecutor(4) as pool:
        for first, second in zip(alone, pool.map(dictionary.solve, signals), strict=True):
            np.testing.assert_array_equal(dense(first, 200), dense(second, 200))


@pytest.mark.parametrize("positive", [False, True])
def test_sparse_error_is_the_identity_added_to_the_atoms(wide, positive):
    atoms, y = wide
    identity = np.vstack([np.eye(40), -np.eye(40)]) if positive else np.eye(40)
    expected = dense(Dictionary(np.vstack([atoms, identity])).solve(y, 0.02, positive), 200 + len(identity))
    code = Dictionary(atoms, sparse_error=True).solve(y, 0.02, positive)
    np.testing.assert_allclose(dense(code, 200), expected[:200], atol=1e-9)
    np.testing.assert_allclose(code.error, expected[200:] @ identity, atol=1e-9)
    assert code.error.min() < 0 < code.error.max()


def test_excluded_atoms_are_as_if_absent(wide):
    atoms, y = wide
    code = Dictionary(atoms).solve(y, exclude=np.arange(120, 200))
    np.testing.assert_allclose(dense(code, 120), dense(Dictionary(atoms[:120]).solve(y), 120), atol=1e-9)
    with pytest.raises(IndexError):
        Dictionary(atoms).solve(y, exclude=np.array([200]))


def test_the_documented_example_runs():
    page = (Path(__file__).parents[2] / "docs" / "solver.md").read_text()
    names = {}
    exec(page.split("```python")[1].split("```")[0], names)
    np.testing.assert_allclose(names["code"].weights, [2, -1], atol=0.01)
