"""The kernel's entry, `solve`. Few atoms ever come near the level, so it follows the path on a working set of the
likeliest, checks the optimality conditions of all the others, and goes on from where it stands with those that fail.
"""

import math
from typing import cast

import numpy as np

from edge.sparse.algebra import (
    Bytes,
    Floats,
    Indices,
    combine,
    compiled,
    correlate,
    dot,
    gather,
    residual_norm,
)
from edge.sparse.lars import (
    CORRELATION,
    LENGTH,
    NOT_FINITE,
    PENALTY,
    PER_ATOM_ROWS,
    SIGN,
    SLOPE,
    STEPS,
    UNAVAILABLE,
    WEIGHT,
    follow_path,
    pack,
    strongest,
)

_AT_START, _STRENGTH = SLOPE, UNAVAILABLE  # what those rows hold outside a working set
SCALE = CORRELATION  # for compact atoms
_BISECTIONS = 12
_MOST_DRIFT = 8  # rounding errors
_NONE = cast(int, np.intp(0))  # for a plain 0, numba would compile each callee a second time
_NEARLY = 0.5  # of the penalty: an atom below it is not worth a place in the working set
FINE_STEPS = 254  # of the second byte of a compact atom, to each step of the first
_SIGNAL_STEPS = 2047  # a product with a byte, summed over 8,000 coordinates, fits 32 bits


@compiled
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


@compiled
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


@compiled
def _count_above(values: Floats, floor: float) -> int:
    limit, count = values.dtype.type(floor), np.int32(0)
    for j in range(len(values)):
        count = np.int32(count + np.int32(values[j] > limit))
    return int(count)


@compiled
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


@compiled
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
    at_start, correlation = per_atom[_AT_START], per_atom[CORRELATION]
    if len(gram) and size:
        combine(gram, members, weights, size, correlation)
        for j in range(len(correlation)):
            correlation[j] = at_start[j] - correlation[j]
    else:
        correlate(atoms, residual, correlation)
        for j in range(len(correlation)):
            at_start[j] = correlation[j]
    slack = per_atom.dtype.type(error)
    for j in range(len(correlation)):
        strengths[j] = (correlation[j] if positive else abs(correlation[j])) - slack * lengths[j]


@compiled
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
    gather(per_atom[LENGTH], members, local[LENGTH])
    local[UNAVAILABLE, :size], local[UNAVAILABLE, size:] = 1, 0
    if len(gram):
        gather(per_atom[CORRELATION], members, local[CORRELATION])
        for k in range(size):
            gather(gram[members[k]], members, local_gram[k])
    else:
        _load_atoms(atoms, coarse, fine, per_atom[SCALE, : len(coarse)], members, local_atoms)
        correlate(local_atoms, residual, local[CORRELATION])
    return local_atoms, local_gram, local


@compiled
def _list_nearest(local: Floats, members: Indices, first_signed: int, nearest: Indices) -> None:
    for k in range(len(nearest)):
        atom, level = strongest(local, first_signed)
        if level > 0:
            nearest[k], local[UNAVAILABLE, atom] = members[atom], 1
    local[UNAVAILABLE, :] = 0


@compiled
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
    error = least_error = noise * math.sqrt(dot(signal, signal, dim))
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
        atom, level = strongest(local, first_signed)
        has_moved = level > penalty + error * local[LENGTH, atom]
        if not has_moved:  # their bounds were too generous
            continue
        for k in range(size):
            active[k] = k
        size, _, taken, _ = follow_path(
            own_atoms, own_gram, gram, chosen, signal, penalty, first_signed, 0.0, math.inf, max_steps - steps,
            noise, error, size, local, per_active, factor, active, scratch, drops, factor[:0],
        )  # fmt: skip
        steps, error = steps + max(taken, 1), least_error
        # No solution costs more than the empty code. One that does is the work of rounding.
        if steps >= max_steps or not 2 * penalty * dot(weights, per_active[SIGN], size) <= dot(signal, signal, dim):
            return 0, math.sqrt(dot(signal, signal, dim)), steps, STEPS
        if not len(gram):
            combine(own_atoms, active, weights, size, scratch)
            for i in range(dim):
                residual[i] = signal[i] - scratch[i]
        for k in range(size):
            error += noise * abs(weights[k]) * local[LENGTH, active[k]]
            active[k] = members[active[k]]
        for k in range(size):
            members[k] = active[k]
    # Among near copies, rounding can build up over the rounds. The whole path is then the steadier way.
    for k in range(size if len(atoms) else 0):
        drift = abs(per_atom[CORRELATION, active[k]] - penalty * per_active[SIGN, k])
        why = STEPS if drift > _MOST_DRIFT * error * per_atom[LENGTH, active[k]] else why
    if len(gram):
        return size, residual_norm(atoms, signal, active, weights, size, scratch), steps, why
    return size, math.sqrt(dot(residual, residual, dim)), steps, why


@compiled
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
    error = noise * math.sqrt(dot(signal, signal, len(signal)))  # in a correlation; it grows along the path
    if not math.isfinite(error):
        return 0, 0.0, 0.0, 0, NOT_FINITE
    if newcomers and (len(atoms) == 0 or len(atoms) > 2 * newcomers):
        size, residual, steps, why = _by_working_sets(
            atoms, coarse, fine, gram, signal, penalty, positive, excluded, max_steps, noise, newcomers,
            per_atom, per_active, factor, active, arena, nearest, drops,
        )  # fmt: skip
        if why == PENALTY or not len(atoms):
            return pack(active, per_active, size, drops), residual, penalty, steps, why
    per_atom[UNAVAILABLE, :] = 0
    for j in excluded:
        per_atom[UNAVAILABLE, j] = 1
    correlate(atoms, signal, per_atom[CORRELATION])
    scratch = np.empty_like(signal)
    size, level, steps, why = follow_path(
        atoms, gram, gram, active[:0], signal, penalty, len(atoms) if positive else 0, max_residual, max_l1,
        max_steps, noise, error, _NONE, per_atom, per_active, factor, active, scratch, drops, trace,
    )  # fmt: skip
    size = pack(active, per_active, size, drops)
    residual = residual_norm(atoms, signal, active, per_active[WEIGHT], size, scratch)
    return size, residual, max(level, penalty), steps, why
