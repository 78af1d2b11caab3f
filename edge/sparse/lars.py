"""The Lasso's solution path by least angle regression, compiled by numba.

The path starts at the penalty where every weight is zero and lowers it (`level`). Between two events, an
atom joining or a weight reaching zero, the weights move along a straight line.

With the sparse-error model, the rows of the identity matrix follow the n stored atoms as atoms n, n + 1, ...
They are never stored.

All of it is in one file because numba's cache does not notice edits to a callee in another. It uses
plain loops because numba's linear algebra needs SciPy.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
_Function = TypeVar("_Function", bound=Callable[..., Any])

PENALTY, RESIDUAL, L1_NORM, STEPS, NOT_FINITE = range(5)
_JOIN, _DROP = -1, -2

# Rows of the two workspaces, which have one column for each atom and each active atom.
PER_ATOM_ROWS, PER_ACTIVE_ROWS = 4, 4
LENGTH, _CORRELATION, _SLOPE, _UNAVAILABLE = range(PER_ATOM_ROWS)
WEIGHT, _SIGN, _HALF_SOLVED, _DIRECTION = range(PER_ACTIVE_ROWS)

_SCAN_BLOCK = 64


def _compiled(function: _Function) -> _Function:
    # Reordering sums lets loops use SIMD; the other fast-math flags would break the checks for NaN.
    jit = numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
    return cast(_Function, jit(function))


@_compiled
def _dot(left: Floats, right: Floats, length: int) -> float:
    total = left.dtype.type(0)
    for i in range(length):
        total += left[i] * right[i]
    return float(total)


@_compiled
def _correlate(atoms: Floats, signal: Floats, out: Floats) -> None:
    """out = atoms @ signal, four rows at a time so that each load of the signal serves four sums."""
    count, dim = atoms.shape
    whole = count - count % 4
    for j in range(0, whole, 4):
        sum0 = sum1 = sum2 = sum3 = atoms.dtype.type(0)
        for i in range(dim):
            value = signal[i]
            sum0 += atoms[j, i] * value
            sum1 += atoms[j + 1, i] * value
            sum2 += atoms[j + 2, i] * value
            sum3 += atoms[j + 3, i] * value
        out[j], out[j + 1], out[j + 2], out[j + 3] = sum0, sum1, sum2, sum3
    for j in range(whole, count):
        out[j] = _dot(atoms[j], signal, dim)
    for j in range(count, len(out)):
        out[j] = signal[j - count]


@_compiled
def _combine(matrix: Floats, rows: Indices, scales: Floats, size: int, out: Floats) -> None:
    """out = scales[:size] @ matrix[rows[:size]], four rows to each pass over `out`."""
    real = matrix.dtype.type
    out[:] = 0
    whole = size - size % 4
    for k in range(0, whole, 4):
        row0, row1, row2, row3 = (
            matrix[rows[k]],
            matrix[rows[k + 1]],
            matrix[rows[k + 2]],
            matrix[rows[k + 3]],
        )
        by0, by1, by2, by3 = real(scales[k]), real(scales[k + 1]), real(scales[k + 2]), real(scales[k + 3])
        for i in range(len(out)):
            out[i] += by0 * row0[i] + by1 * row1[i] + by2 * row2[i] + by3 * row3[i]
    for k in range(whole, size):
        row, by = matrix[rows[k]], real(scales[k])
        for i in range(len(out)):
            out[i] += by * row[i]


@_compiled
def _synthesise(atoms: Floats, active: Indices, scales: Floats, size: int, out: Floats) -> None:
    """The sum of the active atoms, each times its scale."""
    if size == 0 or active[:size].max() < len(atoms):
        _combine(atoms, active, scales, size, out)
        return
    out[:] = 0
    for k in range(size):
        if active[k] >= len(atoms):
            out[active[k] - len(atoms)] += scales[k]
        else:
            row, by = atoms[active[k]], atoms.dtype.type(scales[k])
            for i in range(len(out)):
                out[i] += by * row[i]


@_compiled
def _inner_product(atoms: Floats, first: int, second: int) -> float:
    low, high = min(first, second), max(first, second)
    if high < len(atoms):
        return _dot(atoms[low], atoms[high], atoms.shape[1])
    return float(atoms[low, high - len(atoms)]) if low < len(atoms) else (1.0 if low == high else 0.0)


@_compiled
def _solve_lower(factor: Floats, right: Floats, out: Floats, start: int, stop: int) -> None:
    """Rows start to stop of factor @ out = right. The earlier rows of `out` must be solved already."""
    for k in range(start, stop):
        out[k] = (right[k] - _dot(factor[k], out, k)) / factor[k, k]


@_compiled
def _solve_upper(factor: Floats, right: Floats, out: Floats, size: int) -> None:
    for k in range(size):
        out[k] = right[k]
    for k in range(size - 1, -1, -1):
        row = factor[k]
        value = out[k] / row[k]
        out[k] = value
        for i in range(k):
            out[i] -= value * row[i]


@_compiled
def _grow_factor(factor: Floats, atoms: Floats, gram: Floats, active: Indices, size: int, noise: float) -> None:
    """Extend the Cholesky factor of the active atoms' Gram matrix by the atom active[size]."""
    row, atom = factor[size], active[size]
    for k in range(size + 1):
        row[k] = gram[atom, active[k]] if len(gram) else _inner_product(atoms, atom, active[k])
    _solve_lower(factor, row, row, 0, size)
    # A near copy of an active atom can lose its pivot to rounding. With the least pivot that rounding
    # could have hidden, the next step trades it against its twin.
    row[size] = math.sqrt(max(row[size] - _dot(row, row, size), noise * row[size]))


@_compiled
def _shrink_factor(factor: Floats, position: int, size: int) -> None:
    """Delete a row, then rotate pairs of columns (Givens) until the factor is triangular again."""
    for k in range(position, size - 1):
        for i in range(k + 2):
            factor[k, i] = factor[k + 1, i]
    for k in range(position, size - 1):
        length = math.hypot(factor[k, k], factor[k, k + 1])
        cos, sin = factor[k, k] / length, factor[k, k + 1] / length
        for i in range(k, size - 1):
            left, right = factor[i, k], factor[i, k + 1]
            factor[i, k] = cos * left + sin * right
            factor[i, k + 1] = cos * right - sin * left


@_compiled
def _first_to_join(
    per_atom: Floats,
    level: float,
    penalty: float,
    step: float,
    first_signed: int,
    error: float,
    barred: int,
    barred_sign: float,
) -> tuple[int, float, float]:
    """The inactive atom whose correlation first meets the falling level within `step`: (atom, sign, step).

    An atom is passed over if, left out to the end, it would exceed the penalty by no more than the rounding
    `error` (given for unit length). That is so for every atom that depends on the active ones.
    """
    real = per_atom.dtype.type
    correlation, slope, unavailable = per_atom[_CORRELATION], per_atom[_SLOPE], per_atom[_UNAVAILABLE]
    first, first_sign = -1, 0.0
    for start in range(0, len(slope), _SCAN_BLOCK):
        stop = min(start + _SCAN_BLOCK, len(slope))
        block_correlation, block_slope = correlation[start:stop], slope[start:stop]
        # Few blocks hold a contender, and this test, free of branches and divisions, runs as SIMD.
        positive = stop <= first_signed
        reach, bound, contenders = real(step), real(level - step), False
        for j in range(stop - start):
            after = block_correlation[j] - reach * block_slope[j]
            contenders |= (after if positive else abs(after)) > bound
        if not contenders:
            continue
        for j in range(start, stop):
            after = correlation[j] - step * slope[j]
            if (after if j < first_signed else abs(after)) <= level - step or unavailable[j]:
                continue
            sign = math.copysign(1.0, after)
            closing = 1.0 - sign * slope[j]
            gap = max(level - sign * correlation[j], 0.0)
            matters = closing * (level - penalty) - gap > error * per_atom[LENGTH, j]
            if matters and gap < closing * step and not (j == barred and sign == barred_sign):
                first, first_sign, step = j, sign, gap / closing
    return first, first_sign, step


@_compiled
def _first_to_drop(per_active: Floats, size: int, step: float) -> tuple[int, float]:
    """The active position whose weight first reaches zero within `step`, and the step to there."""
    first = -1
    for k in range(size):
        shrinking = -per_active[_SIGN, k] * per_active[_DIRECTION, k]
        magnitude = max(per_active[_SIGN, k] * per_active[WEIGHT, k], 0.0)
        if shrinking * step > magnitude:
            first, step = k, magnitude / shrinking
    return first, step


@_compiled
def _residual_norm(
    atoms: Floats, signal: Floats, active: Indices, weights: Floats, size: int, scratch: Floats
) -> float:
    _synthesise(atoms, active, weights, size, scratch)
    total = 0.0
    for i in range(len(signal)):
        total += (np.float64(signal[i]) - scratch[i]) ** 2
    return math.sqrt(total)


@_compiled
def _step_to_residual(residual: float, goal: float, level: float, growth: float) -> float:
    """Along one segment, residual^2 = a constant + growth * level^2."""
    squared_level = level**2 - (residual**2 - goal**2) / growth
    return max(level - math.sqrt(squared_level), 0.0) if squared_level >= 0 else math.inf


@_compiled
def _remove_active(factor: Floats, per_active: Floats, active: Indices, position: int, size: int) -> None:
    _shrink_factor(factor, position, size)
    for k in range(position, size - 1):
        active[k] = active[k + 1]
        per_active[WEIGHT, k] = per_active[WEIGHT, k + 1]
        per_active[_SIGN, k] = per_active[_SIGN, k + 1]
    _solve_lower(factor, per_active[_SIGN], per_active[_HALF_SOLVED], position, size - 1)


@_compiled
def _pack(active: Indices, per_active: Floats, size: int) -> int:
    """Keep the atoms whose weight has left zero; a tie can end the path with one that has not."""
    kept = 0
    for k in range(size):
        if per_active[WEIGHT, k] * per_active[_SIGN, k] > 0:
            active[kept], per_active[WEIGHT, kept] = active[k], per_active[WEIGHT, k]
            kept += 1
    return kept


@_compiled
def follow_path(
    atoms: Floats,  # (n, dim)
    gram: Floats,  # (n, n), or (0, 0) to work from the atoms alone
    signal: Floats,  # (dim,)
    penalty: float,
    first_signed: int,  # the atoms before it take only positive weights
    excluded: Indices,
    max_residual: float,  # 0 for no such rule
    max_l1: float,
    max_steps: int,
    noise: float,  # the relative rounding error of a correlation
    per_atom: Floats,  # (PER_ATOM_ROWS, n, or n + dim for sparse error), with the row LENGTH filled in
    per_active: Floats,  # (PER_ACTIVE_ROWS, most active atoms), float64
    factor: Floats,  # (most active atoms, most active atoms), float64
    active: Indices,  # (most active atoms,)
    scratch: Floats,  # (dim,)
) -> tuple[int, float, float, int, int]:
    """Returns (size, residual norm, penalty reached, steps, why it stopped).

    The code is left in active[:size] and per_active[WEIGHT, :size].
    """
    correlation, slope = per_atom[_CORRELATION], per_atom[_SLOPE]
    weights, signs = per_active[WEIGHT], per_active[_SIGN]
    half_solved, direction = per_active[_HALF_SOLVED], per_active[_DIRECTION]
    error = noise * math.sqrt(_dot(signal, signal, len(signal)))  # in a correlation; it grows along the path
    if not math.isfinite(error):
        return 0, 0.0, 0.0, 0, NOT_FINITE
    per_atom[_UNAVAILABLE, :] = 0
    for j in excluded:
        per_atom[_UNAVAILABLE, j] = 1
    _correlate(atoms, signal, correlation)
    atom, level = 0, 0.0
    for j in range(len(correlation)):
        strength = correlation[j] if j < first_signed else abs(correlation[j])
        if strength > level and not per_atom[_UNAVAILABLE, j]:
            atom, level = j, strength
    sign = math.copysign(1.0, correlation[atom])
    size = steps = 0
    barred, barred_sign = -1, 0.0
    event = _JOIN if level > penalty else PENALTY

    while event < 0:
        residual = _residual_norm(atoms, signal, active, weights, size, scratch) if max_residual else math.inf
        if residual <= max_residual or steps == max_steps:
            event = RESIDUAL if residual <= max_residual else STEPS
            break
        steps += 1
        if event == _JOIN:
            active[size], signs[size], weights[size], per_atom[_UNAVAILABLE, atom] = atom, sign, 0.0, 1
            _grow_factor(factor, atoms, gram, active, size, noise)
            _solve_lower(factor, signs, half_solved, size, size + 1)
            size += 1
        _solve_upper(factor, half_solved, direction, size)
        if len(gram):
            _combine(gram, active, direction, size, slope)
        else:
            _synthesise(atoms, active, direction, size, scratch)
            _correlate(atoms, scratch, slope)

        event, step = PENALTY, level - penalty
        growth = _dot(half_solved, half_solved, size)  # of the l1 norm, per unit of step
        to_l1 = max(max_l1 - _dot(weights, signs, size), 0.0) / growth
        if to_l1 < step:
            event, step = L1_NORM, to_l1
        to_residual = _step_to_residual(residual, max_residual, level, growth)
        if to_residual < step:
            event, step = RESIDUAL, to_residual
        position, step = _first_to_drop(per_active, size, step)
        if position >= 0:
            event = _DROP
        error_rate = 0.0
        for k in range(size):
            error_rate += noise * abs(direction[k]) * per_atom[LENGTH, active[k]]
        exhausted = size >= len(signal) and level <= error * per_atom[LENGTH, active[0]]
        if size < len(active) and not exhausted:
            final_error = error + error_rate * (level - penalty)
            atom, sign, step = _first_to_join(
                per_atom, level, penalty, step, first_signed, final_error, barred, barred_sign
            )
            if atom >= 0:
                event = _JOIN

        error += error_rate * step
        level -= step
        for k in range(size):
            weights[k] += step * direction[k]
        rounded_step = atoms.dtype.type(step)
        for j in range(len(correlation)):
            correlation[j] -= rounded_step * slope[j]
        barred = -1
        if event == _DROP:
            # It still touches the level, and rounding alone could send it straight back in.
            barred, barred_sign = active[position], signs[position]
            per_atom[_UNAVAILABLE, barred] = 0
            _remove_active(factor, per_active, active, position, size)
            size -= 1

    size = _pack(active, per_active, size)
    residual = _residual_norm(atoms, signal, active, weights, size, scratch)
    return size, residual, max(level, penalty), steps, event
