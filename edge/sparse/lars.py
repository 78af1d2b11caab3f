"""The Lasso's solution path by least angle regression, compiled by numba.

The path starts at the penalty where every weight is zero and lowers it (`level`). Between two events, an
atom joining or a weight reaching zero, the weights move along a straight line.

Few atoms ever come near the level, so `solve` follows the path on a working set of the likeliest, checks the
optimality conditions of all the others, and goes on from where it stands with those that fail.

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
Bytes = NDArray[np.int8]
_Function = TypeVar("_Function", bound=Callable[..., Any])

PENALTY, RESIDUAL, L1_NORM, STEPS, NOT_FINITE = range(5)
_JOIN, _DROP = -1, -2

# Rows of the two workspaces, which have one column for each atom and each active atom.
PER_ATOM_ROWS, PER_ACTIVE_ROWS = 4, 5
LENGTH, _CORRELATION, _SLOPE, _UNAVAILABLE = range(PER_ATOM_ROWS)
_AT_START, _STRENGTH = _SLOPE, _UNAVAILABLE  # what those rows hold outside a working set
SCALE = _CORRELATION  # for compact atoms
WEIGHT, _SIGN, _RATE, _HALF_SOLVED, _DIRECTION = range(PER_ACTIVE_ROWS)

_SCAN_BLOCK = 64
_BISECTIONS = 12
_MOST_DRIFT = 8  # rounding errors
_NONE = cast(int, np.intp(0))  # for a plain 0, numba would compile each callee a second time
_NEARLY = 0.5  # of the penalty: an atom below it is not worth a place in the working set
FINE_STEPS = 254  # of the second byte of a compact atom, to each step of the first
_SIGNAL_STEPS = 2047  # a product with a byte, summed over 8,000 coordinates, fits 32 bits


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
        for row in (WEIGHT, _SIGN, _RATE):
            per_active[row, k] = per_active[row, k + 1]
    _solve_lower(factor, per_active[_RATE], per_active[_HALF_SOLVED], position, size - 1)


@_compiled
def _pack(active: Indices, per_active: Floats, size: int, drops: bool) -> int:
    """Keep the atoms whose weight has left zero; a tie can end the path with one that has not."""
    kept = 0
    for k in range(size):
        if per_active[WEIGHT, k] * per_active[_SIGN, k] > 0 or (per_active[WEIGHT, k] != 0 and not drops):
            active[kept], per_active[WEIGHT, kept] = active[k], per_active[WEIGHT, k]
            kept += 1
    return kept


@_compiled
def _strongest(per_atom: Floats, first_signed: int) -> tuple[int, float]:
    atom, level = 0, 0.0
    for j in range(per_atom.shape[1]):
        strength = per_atom[_CORRELATION, j] if j < first_signed else abs(per_atom[_CORRELATION, j])
        if strength > level and not per_atom[_UNAVAILABLE, j]:
            atom, level = j, strength
    return atom, level


@_compiled
def _gather(row: Floats, members: Indices, out: Floats) -> None:
    for j in range(len(out)):
        out[j] = row[np.uintp(members[j])]  # unsigned, so that numba adds no test for a negative index


@_compiled
def _follow_path(
    atoms: Floats,
    gram: Floats,
    whole_gram: Floats,
    members: Indices,
    signal: Floats,
    penalty: float,
    first_signed: int,
    max_residual: float,
    max_l1: float,
    max_steps: int,
    noise: float,
    error: float,
    size: int,
    per_atom: Floats,
    per_active: Floats,
    factor: Floats,
    active: Indices,
    scratch: Floats,
    drops: bool,
    trace: Floats,
) -> tuple[int, float, int, int]:
    """From the strongest correlation in `per_atom` down to the penalty. Returns (size, level, steps, why it stopped).

    The `size` atoms that are active already must be at the penalty, and are held there. If there are `members`,
    `gram` is their part of `whole_gram`, and a row is filled in as its atom joins.
    """
    correlation, slope = per_atom[_CORRELATION], per_atom[_SLOPE]
    weights, signs, rates = per_active[WEIGHT], per_active[_SIGN], per_active[_RATE]
    half_solved, direction = per_active[_HALF_SOLVED], per_active[_DIRECTION]
    rates[:size] = half_solved[:size] = 0
    atom, level = _strongest(per_atom, first_signed)
    sign = math.copysign(1.0, correlation[atom])
    steps, barred, barred_sign = 0, -1, 0.0
    event = _JOIN if level > penalty and size < len(active) else PENALTY

    while event < 0:
        residual = _residual_norm(atoms, signal, active, weights, size, scratch) if max_residual else math.inf
        if residual <= max_residual or steps == max_steps:
            event = RESIDUAL if residual <= max_residual else STEPS
            break
        steps += 1
        if event == _JOIN:
            active[size], signs[size], weights[size], per_atom[_UNAVAILABLE, atom] = atom, sign, 0.0, 1
            rates[size] = sign
            if len(members) and len(gram):
                _gather(whole_gram[members[atom]], members, gram[atom])
            _grow_factor(factor, atoms, gram, active, size, noise)
            _solve_lower(factor, rates, half_solved, size, size + 1)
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
        position, step = _first_to_drop(per_active, size if drops else 0, step)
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
        if steps <= len(trace):
            trace[steps - 1, 0] = level
            for k in range(size):
                trace[steps - 1, 1 + 2 * k], trace[steps - 1, 2 + 2 * k] = active[k], weights[k]

    return size, level, steps, event


@_compiled
def _bound_compactly(coarse: Bytes, residual: Floats, positive: bool, per_atom: Floats) -> None:
    """Fill the row _STRENGTH with upper bounds, from the atoms' first bytes: a quarter of the memory to read."""
    lengths, scales, strengths = per_atom[LENGTH], per_atom[SCALE], per_atom[_STRENGTH]
    dim = len(residual)
    largest, summed, rounded = 1e-30, 0.0, np.empty(dim, np.int16)
    for i in range(dim):
        largest, summed = max(largest, abs(residual[i])), summed + abs(residual[i])
    unit = largest / _SIGNAL_STEPS
    for i in range(dim):
        rounded[i] = round(residual[i] / unit)
    # Rounding moved each coordinate of the atom, and of the residual, by at most half a step.
    per_scale = np.float32(summed / 2)
    per_length = np.float32(unit * math.sqrt(dim))
    for j in range(len(strengths)):
        total = np.int32(0)
        for i in range(dim):
            total = np.int32(total + np.int32(coarse[j, i]) * np.int32(rounded[i]))
        estimate = np.float32(total if positive else abs(total)) * np.float32(unit)
        strengths[j] = (estimate + per_scale) * scales[j] + per_length * lengths[j]


@_compiled
def _load_atoms(atoms: Floats, coarse: Bytes, fine: Bytes, scales: Floats, rows: Indices, out: Floats) -> None:
    real = out.dtype.type
    for k in range(len(rows)):
        j, row = rows[k], out[k]
        if len(scales):
            steps, substeps, scale = coarse[j], fine[j], real(scales[j])
            for i in range(len(row)):
                row[i] = scale * (real(steps[i]) + real(substeps[i]) * real(1 / FINE_STEPS))
        else:
            source = atoms[j]
            for i in range(len(row)):
                row[i] = source[i]


@_compiled
def _count_above(values: Floats, floor: float) -> int:
    limit, count = values.dtype.type(floor), np.int32(0)
    for j in range(len(values)):
        count = np.int32(count + np.int32(values[j] > limit))
    return int(count)


@_compiled
def _take_strongest(strengths: Floats, penalty: float, out: Indices) -> int:
    """Fill most of `out` with the places of the largest values, and strike those out."""
    floor, ceiling = _NEARLY * penalty, 2 * penalty
    if _count_above(strengths, floor) > len(out):
        while _count_above(strengths, ceiling) > len(out):
            floor, ceiling = ceiling, 4 * ceiling
        for _ in range(_BISECTIONS):
            middle = (floor + ceiling) / 2
            above = _count_above(strengths, middle)
            floor, ceiling = (middle, ceiling) if above > len(out) else (floor, middle)
            if 3 * len(out) <= 4 * above <= 4 * len(out):
                break
        floor = ceiling if _count_above(strengths, ceiling) else floor
    limit, taken = strengths.dtype.type(floor), 0
    for j in range(len(strengths)):
        if strengths[j] > limit:
            out[taken], strengths[j] = j, -math.inf
            taken += 1
            if taken == len(out):
                break
    return taken


@_compiled
def _rate_all(
    atoms: Floats,
    gram: Floats,
    residual: Floats,
    positive: bool,
    error: float,
    members: Indices,
    weights: Floats,
    size: int,
    per_atom: Floats,
) -> None:
    """Fill the row _STRENGTH, so that an atom fails the optimality conditions only if it is above the penalty."""
    lengths, strengths = per_atom[LENGTH], per_atom[_STRENGTH]
    at_start, correlation = per_atom[_AT_START], per_atom[_CORRELATION]
    if len(gram) and size:
        _combine(gram, members, weights, size, correlation)
        for j in range(len(correlation)):
            correlation[j] = at_start[j] - correlation[j]
    else:
        _correlate(atoms, residual, correlation)
        for j in range(len(correlation)):
            at_start[j] = correlation[j]
    slack = per_atom.dtype.type(error)
    for j in range(len(correlation)):
        strengths[j] = (correlation[j] if positive else abs(correlation[j])) - slack * lengths[j]


@_compiled
def _set_apart(
    atoms: Floats,
    coarse: Bytes,
    fine: Bytes,
    gram: Floats,
    residual: Floats,
    members: Indices,
    size: int,
    per_atom: Floats,
    arena: Floats,
) -> tuple[Floats, Floats, Floats]:
    """The working set's own atoms or else Gram matrix, and its `per_atom`. Its first `size` members are active."""
    width, dim = len(members), len(residual)
    rows, sides = (0, width) if len(gram) else (width, 0)
    local, rest = arena[: PER_ATOM_ROWS * width].reshape(PER_ATOM_ROWS, width), arena[PER_ATOM_ROWS * width :]
    local_atoms, local_gram = rest[: rows * dim].reshape(rows, dim), rest[: sides * sides].reshape(sides, sides)
    _gather(per_atom[LENGTH], members, local[LENGTH])
    local[_UNAVAILABLE, :size], local[_UNAVAILABLE, size:] = 1, 0
    if len(gram):
        _gather(per_atom[_CORRELATION], members, local[_CORRELATION])
        for k in range(size):
            _gather(gram[members[k]], members, local_gram[k])
    else:
        _load_atoms(atoms, coarse, fine, per_atom[SCALE, : len(coarse)], members, local_atoms)
        _correlate(local_atoms, residual, local[_CORRELATION])
    return local_atoms, local_gram, local


@_compiled
def _list_nearest(local: Floats, members: Indices, first_signed: int, nearest: Indices) -> None:
    for k in range(len(nearest)):
        atom, level = _strongest(local, first_signed)
        if level > 0:
            nearest[k], local[_UNAVAILABLE, atom] = members[atom], 1
    local[_UNAVAILABLE, :] = 0


@_compiled
def _by_working_sets(
    atoms: Floats,
    coarse: Bytes,
    fine: Bytes,
    gram: Floats,
    signal: Floats,
    penalty: float,
    positive: bool,
    excluded: Indices,
    max_steps: int,
    noise: float,
    newcomers: int,
    per_atom: Floats,
    per_active: Floats,
    factor: Floats,
    active: Indices,
    arena: Floats,
    nearest: Indices,
    drops: bool,
) -> tuple[int, float, int, int]:
    """Returns (size, residual norm, steps, why it stopped)."""
    strengths, weights, dim = per_atom[_STRENGTH], per_active[WEIGHT], len(signal)
    members, residual, scratch = np.empty(len(active) + newcomers, np.intp), signal.copy(), np.empty_like(signal)
    error = least_error = noise * math.sqrt(_dot(signal, signal, dim))
    size, steps, why, has_moved = _NONE, 0, PENALTY, True
    while True:
        if has_moved:
            if len(coarse):
                _bound_compactly(coarse, residual, positive, per_atom)
            else:
                _rate_all(atoms, gram, residual, positive, error, members, weights, size, per_atom)
            for j in excluded:
                strengths[j] = -math.inf
            for j in members[:size]:
                strengths[j] = -math.inf
        if not _count_above(strengths, penalty):
            break
        chosen = members[: size + _take_strongest(strengths, penalty, members[size : size + newcomers])]
        own_atoms, own_gram, local = _set_apart(atoms, coarse, fine, gram, residual, chosen, size, per_atom, arena)
        first_signed = len(chosen) if positive else 0
        if steps == 0 and len(nearest):
            _list_nearest(local, chosen, first_signed, nearest)
        atom, level = _strongest(local, first_signed)
        has_moved = level > penalty + error * local[LENGTH, atom]
        if not has_moved:  # their bounds were too generous
            continue
        for k in range(size):
            active[k] = k
        size, _, taken, _ = _follow_path(
            own_atoms, own_gram, gram, chosen, signal, penalty, first_signed, 0.0, math.inf, max_steps - steps,
            noise, error, size, local, per_active, factor, active, scratch, drops, factor[:0],
        )  # fmt: skip
        steps, error = steps + max(taken, 1), least_error
        # No solution costs more than the empty code. One that does is the work of rounding.
        if steps >= max_steps or not 2 * penalty * _dot(weights, per_active[_SIGN], size) <= _dot(signal, signal, dim):
            return 0, math.sqrt(_dot(signal, signal, dim)), steps, STEPS
        if not len(gram):
            _combine(own_atoms, active, weights, size, scratch)
            for i in range(dim):
                residual[i] = signal[i] - scratch[i]
        for k in range(size):
            error += noise * abs(weights[k]) * local[LENGTH, active[k]]
            active[k] = members[active[k]]
        for k in range(size):
            members[k] = active[k]
    # Among near copies, rounding can build up over the rounds. The whole path is then the steadier way.
    for k in range(size if len(atoms) else 0):
        drift = abs(per_atom[_CORRELATION, active[k]] - penalty * per_active[_SIGN, k])
        why = STEPS if drift > _MOST_DRIFT * error * per_atom[LENGTH, active[k]] else why
    if len(gram):
        return size, _residual_norm(atoms, signal, active, weights, size, scratch), steps, why
    return size, math.sqrt(_dot(residual, residual, dim)), steps, why


@_compiled
def solve(
    atoms: Floats,  # (n, dim), or (0, dim) if they are compact
    coarse: Bytes,  # (n, dim) or (0, dim); a compact atom is its scale * (coarse + fine / FINE_STEPS)
    fine: Bytes,
    gram: Floats,  # (n, n), or (0, 0) to work from the atoms alone
    signal: Floats,  # (dim,)
    penalty: float,
    positive: bool,
    excluded: Indices,
    max_residual: float,  # 0 for no such rule
    max_l1: float,
    max_steps: int,
    noise: float,  # the relative rounding error of a correlation
    newcomers: int,  # to the working set in each round; 0 for the whole path, which the other rules need
    per_atom: Floats,  # (PER_ATOM_ROWS, n, or n + dim for sparse error), with LENGTH and any SCALE filled in
    per_active: Floats,  # (PER_ACTIVE_ROWS, most active atoms), float64
    factor: Floats,  # (most active atoms, most active atoms), float64
    active: Indices,  # (most active atoms,)
    arena: Floats,  # room for a working set
    nearest: Indices,  # gets the atoms most like the signal
    drops: bool,  # an atom whose weight reaches zero, as the Lasso must; plain LARS does not
    trace: Floats,  # (steps, 1 + 2 * most active atoms): for each, the level, and each active atom and its weight
) -> tuple[int, float, float, int, int]:
    """Returns (size, residual norm, penalty reached, steps, why it stopped).

    The code is left in active[:size] and per_active[WEIGHT, :size].
    """
    error = noise * math.sqrt(_dot(signal, signal, len(signal)))  # in a correlation; it grows along the path
    if not math.isfinite(error):
        return 0, 0.0, 0.0, 0, NOT_FINITE
    if newcomers and (len(atoms) == 0 or len(atoms) > 2 * newcomers):
        size, residual, steps, why = _by_working_sets(
            atoms, coarse, fine, gram, signal, penalty, positive, excluded, max_steps, noise, newcomers,
            per_atom, per_active, factor, active, arena, nearest, drops,
        )  # fmt: skip
        if why == PENALTY or not len(atoms):
            return _pack(active, per_active, size, drops), residual, penalty, steps, why
    per_atom[_UNAVAILABLE, :] = 0
    for j in excluded:
        per_atom[_UNAVAILABLE, j] = 1
    _correlate(atoms, signal, per_atom[_CORRELATION])
    scratch = np.empty_like(signal)
    size, level, steps, why = _follow_path(
        atoms, gram, gram, active[:0], signal, penalty, len(atoms) if positive else 0, max_residual, max_l1,
        max_steps, noise, error, _NONE, per_atom, per_active, factor, active, scratch, drops, trace,
    )  # fmt: skip
    size = _pack(active, per_active, size, drops)
    residual = _residual_norm(atoms, signal, active, per_active[WEIGHT], size, scratch)
    return size, residual, max(level, penalty), steps, why
