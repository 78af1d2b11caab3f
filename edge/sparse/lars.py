"""The Lasso's solution path by least angle regression, compiled by numba.

The path starts at the penalty where every weight is zero and lowers it (`level`). Between two events, an
atom joining or a weight reaching zero, the weights move along a straight line.
"""

import math

from edge.sparse.algebra import (
    Floats,
    Indices,
    combine,
    compiled,
    correlate,
    dot,
    gather,
    grow_factor,
    residual_norm,
    shrink_factor,
    solve_lower,
    solve_upper,
    synthesise,
)

PENALTY, RESIDUAL, L1_NORM, STEPS, NOT_FINITE = range(5)
_JOIN, _DROP = -1, -2

# Rows of the two workspaces, which have one column for each atom and each active atom.
PER_ATOM_ROWS, PER_ACTIVE_ROWS = 4, 5
LENGTH, CORRELATION, SLOPE, UNAVAILABLE = range(PER_ATOM_ROWS)
WEIGHT, SIGN, _RATE, _HALF_SOLVED, _DIRECTION = range(PER_ACTIVE_ROWS)

_SCAN_BLOCK = 64


@compiled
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
    correlation, slope, unavailable = per_atom[CORRELATION], per_atom[SLOPE], per_atom[UNAVAILABLE]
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


@compiled
def _first_to_drop(per_active: Floats, size: int, step: float) -> tuple[int, float]:
    """The active position whose weight first reaches zero within `step`, and the step to there."""
    first = -1
    for k in range(size):
        shrinking = -per_active[SIGN, k] * per_active[_DIRECTION, k]
        magnitude = max(per_active[SIGN, k] * per_active[WEIGHT, k], 0.0)
        if shrinking * step > magnitude:
            first, step = k, magnitude / shrinking
    return first, step


@compiled
def _step_to_residual(residual: float, goal: float, level: float, growth: float) -> float:
    """Along one segment, residual^2 = a constant + growth * level^2."""
    squared_level = level**2 - (residual**2 - goal**2) / growth
    return max(level - math.sqrt(squared_level), 0.0) if squared_level >= 0 else math.inf


@compiled
def _remove_active(factor: Floats, per_active: Floats, active: Indices, position: int, size: int) -> None:
    shrink_factor(factor, position, size)
    for k in range(position, size - 1):
        active[k] = active[k + 1]
        for row in (WEIGHT, SIGN, _RATE):
            per_active[row, k] = per_active[row, k + 1]
    solve_lower(factor, per_active[_RATE], per_active[_HALF_SOLVED], position, size - 1)


@compiled
def pack(active: Indices, per_active: Floats, size: int, drops: bool) -> int:
    """Keep the atoms whose weight has left zero; a tie can end the path with one that has not."""
    kept = 0
    for k in range(size):
        if per_active[WEIGHT, k] * per_active[SIGN, k] > 0 or (per_active[WEIGHT, k] != 0 and not drops):
            active[kept], per_active[WEIGHT, kept] = active[k], per_active[WEIGHT, k]
            kept += 1
    return kept


@compiled
def strongest(per_atom: Floats, first_signed: int) -> tuple[int, float]:
    atom, level = 0, 0.0
    for j in range(per_atom.shape[1]):
        strength = per_atom[CORRELATION, j] if j < first_signed else abs(per_atom[CORRELATION, j])
        if strength > level and not per_atom[UNAVAILABLE, j]:
            atom, level = j, strength
    return atom, level


@compiled
def follow_path(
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
    correlation, slope = per_atom[CORRELATION], per_atom[SLOPE]
    weights, signs, rates = per_active[WEIGHT], per_active[SIGN], per_active[_RATE]
    half_solved, direction = per_active[_HALF_SOLVED], per_active[_DIRECTION]
    rates[:size] = half_solved[:size] = 0
    atom, level = strongest(per_atom, first_signed)
    sign = math.copysign(1.0, correlation[atom])
    steps, barred, barred_sign = 0, -1, 0.0
    event = _JOIN if level > penalty and size < len(active) else PENALTY

    while event < 0:
        residual = residual_norm(atoms, signal, active, weights, size, scratch) if max_residual else math.inf
        if residual <= max_residual or steps == max_steps:
            event = RESIDUAL if residual <= max_residual else STEPS
            break
        steps += 1
        if event == _JOIN:
            active[size], signs[size], weights[size], per_atom[UNAVAILABLE, atom] = atom, sign, 0.0, 1
            rates[size] = sign
            if len(members) and len(gram):
                gather(whole_gram[members[atom]], members, gram[atom])
            grow_factor(factor, atoms, gram, active, size, noise)
            solve_lower(factor, rates, half_solved, size, size + 1)
            size += 1
        solve_upper(factor, half_solved, direction, size)
        if len(gram):
            combine(gram, active, direction, size, slope)
        else:
            synthesise(atoms, active, direction, size, scratch)
            correlate(atoms, scratch, slope)

        event, step = PENALTY, level - penalty
        growth = dot(half_solved, half_solved, size)  # of the l1 norm, per unit of step
        to_l1 = max(max_l1 - dot(weights, signs, size), 0.0) / growth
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
            per_atom[UNAVAILABLE, barred] = 0
            _remove_active(factor, per_active, active, position, size)
            size -= 1
        if steps <= len(trace):
            trace[steps - 1, 0] = level
            for k in range(size):
                trace[steps - 1, 1 + 2 * k], trace[steps - 1, 2 + 2 * k] = active[k], weights[k]

    return size, level, steps, event
