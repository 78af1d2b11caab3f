"""Products and a Cholesky factor, compiled by numba. They are plain loops, because its linear algebra needs SciPy.

With the sparse-error model, the rows of the identity matrix follow the n stored atoms as atoms n, n + 1, ...
They are never stored.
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


def compiled(function: _Function) -> _Function:
    # Reordering sums lets loops use SIMD; the other fast-math flags would break the checks for NaN.
    jit = numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
    return cast(_Function, jit(function))


@compiled
def dot(left: Floats, right: Floats, length: int) -> float:
    total = left.dtype.type(0)
    for i in range(length):
        total += left[i] * right[i]
    return float(total)


@compiled
def correlate(atoms: Floats, signal: Floats, out: Floats) -> None:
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
        out[j] = dot(atoms[j], signal, dim)
    for j in range(count, len(out)):
        out[j] = signal[j - count]


@compiled
def combine(matrix: Floats, rows: Indices, scales: Floats, size: int, out: Floats) -> None:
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


@compiled
def synthesise(atoms: Floats, active: Indices, scales: Floats, size: int, out: Floats) -> None:
    """The sum of the active atoms, each times its scale."""
    if size == 0 or active[:size].max() < len(atoms):
        combine(atoms, active, scales, size, out)
        return
    out[:] = 0
    for k in range(size):
        if active[k] >= len(atoms):
            out[active[k] - len(atoms)] += scales[k]
        else:
            row, by = atoms[active[k]], atoms.dtype.type(scales[k])
            for i in range(len(out)):
                out[i] += by * row[i]


@compiled
def _inner_product(atoms: Floats, first: int, second: int) -> float:
    low, high = min(first, second), max(first, second)
    if high < len(atoms):
        return dot(atoms[low], atoms[high], atoms.shape[1])
    return float(atoms[low, high - len(atoms)]) if low < len(atoms) else (1.0 if low == high else 0.0)


@compiled
def gather(row: Floats, members: Indices, out: Floats) -> None:
    for j in range(len(out)):
        out[j] = row[np.uintp(members[j])]  # unsigned, so that numba adds no test for a negative index


@compiled
def residual_norm(atoms: Floats, signal: Floats, active: Indices, weights: Floats, size: int, scratch: Floats) -> float:
    synthesise(atoms, active, weights, size, scratch)
    total = 0.0
    for i in range(len(signal)):
        total += (np.float64(signal[i]) - scratch[i]) ** 2
    return math.sqrt(total)


@compiled
def solve_lower(factor: Floats, right: Floats, out: Floats, start: int, stop: int) -> None:
    """Rows start to stop of factor @ out = right. The earlier rows of `out` must be solved already."""
    for k in range(start, stop):
        out[k] = (right[k] - dot(factor[k], out, k)) / factor[k, k]


@compiled
def solve_upper(factor: Floats, right: Floats, out: Floats, size: int) -> None:
    for k in range(size):
        out[k] = right[k]
    for k in range(size - 1, -1, -1):
        row = factor[k]
        value = out[k] / row[k]
        out[k] = value
        for i in range(k):
            out[i] -= value * row[i]


@compiled
def grow_factor(factor: Floats, atoms: Floats, gram: Floats, active: Indices, size: int, noise: float) -> None:
    """Extend the Cholesky factor of the active atoms' Gram matrix by the atom active[size]."""
    row, atom = factor[size], active[size]
    for k in range(size + 1):
        row[k] = gram[atom, active[k]] if len(gram) else _inner_product(atoms, atom, active[k])
    solve_lower(factor, row, row, 0, size)
    # A near copy of an active atom can lose its pivot to rounding. With the least pivot that rounding
    # could have hidden, the next step trades it against its twin.
    row[size] = math.sqrt(max(row[size] - dot(row, row, size), noise * row[size]))


@compiled
def shrink_factor(factor: Floats, position: int, size: int) -> None:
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
