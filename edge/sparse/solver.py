"""What every kind of dictionary shares: the kernel's workspaces, its arguments and its answer."""

import math
import threading
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edge.sparse import lars, working_sets
from edge.sparse.algebra import Bytes, Floats, Indices
from edge.sparse.kernel_cache import checked_cache

NO_ATOMS = np.empty(0, np.intp)
_NO_TRACE = np.empty((0, 0))
_ROUNDING_ERRORS = 4  # in one correlation, as a multiple of the type's epsilon
_STEPS_PER_ACTIVE_ATOM = 50  # real paths take one to three; this only bounds a cycle
# Atoms that join the working set in a round. Without a Gram matrix each round is a pass, so fewer rounds are better.
_FEW_NEWCOMERS, _MOST_NEWCOMERS, _ATOMS_PER_NEWCOMER = 28, 384, 24
_loading = threading.Lock()
_loaded: set[type] = set()  # the types for which the kernel is ready


class Stop(StrEnum):
    """The rule that ended the path."""

    PENALTY = "penalty"
    RESIDUAL = "residual"
    L1_NORM = "l1_norm"
    STEPS = "steps"


_STOPS = {
    lars.PENALTY: Stop.PENALTY,
    lars.RESIDUAL: Stop.RESIDUAL,
    lars.L1_NORM: Stop.L1_NORM,
    lars.STEPS: Stop.STEPS,
}


class Code(NamedTuple):
    """The non-zero weights of a Lasso solution, in the order in which their atoms joined."""

    indices: Indices
    weights: Floats
    residual_norm: float
    penalty: float  # at which this is the solution: higher than the one asked for if another rule came first
    steps: int
    stop: Stop
    error: Floats | None = None  # (dim,), with the sparse-error model


class Solver:
    """The atoms are either `atoms`, or `coarse` and `fine`. Hold `lock` to change them."""

    def __init__(self, atoms: Floats, gram: Floats, most_active: int) -> None:
        real, dim = atoms.dtype.type, atoms.shape[1]
        self.atoms, self.gram = atoms, gram
        self.coarse: Bytes = np.empty((0, dim), np.int8)
        self.fine: Bytes = np.empty((0, dim), np.int8)
        self.lock = threading.RLock()
        self._noise = _ROUNDING_ERRORS * float(np.finfo(real).eps)
        self._signal: Floats = np.empty(dim, real)
        self._per_active = np.empty((lars.PER_ACTIVE_ROWS, most_active))
        self._weights = self._per_active[lars.WEIGHT]
        self._factor = np.empty((most_active, most_active))
        self._active = np.empty(most_active, np.intp)
        widest = most_active + (_FEW_NEWCOMERS if len(gram) else _MOST_NEWCOMERS)
        self._arena: Floats = np.empty(widest * (lars.PER_ATOM_ROWS + (widest if len(gram) else dim)), real)
        self.size_for(len(atoms))
        with _loading:
            if real not in _loaded:
                with checked_cache():
                    self.solve(np.zeros(dim), 1.0, False)
                _loaded.add(real)

    def size_for(self, count: int) -> None:
        """Call when the number of atoms changes, and then fill in the rows LENGTH and SCALE of `per_atom`."""
        self.per_atom: Floats = np.zeros((lars.PER_ATOM_ROWS, count), self.atoms.dtype)
        self._step_limit = _STEPS_PER_ACTIVE_ATOM * len(self._active) + count
        self.newcomers = _FEW_NEWCOMERS
        if not len(self.gram):
            self.newcomers = min(max(count // _ATOMS_PER_NEWCOMER, _FEW_NEWCOMERS), _MOST_NEWCOMERS)

    def solve(
        self,
        y: ArrayLike,
        penalty: float,
        positive: bool,
        exclude: Indices | None = None,
        limits: tuple[float, float, int | None] | None = None,
        nearest: Indices = NO_ATOMS,
        drops: bool = True,
        trace: Floats = _NO_TRACE,
    ) -> Code:
        """With `limits` (residual, l1 norm, steps), the whole path is followed over all atoms."""
        signal = real_array(y, "y")
        if signal.shape != self._signal.shape:
            raise ValueError(f"y must have the shape {self._signal.shape}, not {signal.shape}")
        max_residual, max_l1, max_steps = limits or (0.0, math.inf, None)
        max_steps = self._step_limit if max_steps is None else max_steps
        if not (penalty >= 0 and max_residual >= 0 and max_l1 >= 0 and max_steps >= 0):
            raise ValueError("penalty, max_residual, max_l1 and max_steps must be 0 or more, and not NaN")
        with self.lock:
            # Indexing checks the bounds, which the kernel does not.
            exclude = NO_ATOMS if exclude is None else np.arange(len(self.atoms) or len(self.coarse))[exclude]
            self._signal[:] = signal
            size, residual_norm, reached, steps, why = working_sets.solve(
                self.atoms, self.coarse, self.fine, self.gram, self._signal, float(penalty), bool(positive), exclude,
                float(max_residual), float(max_l1), int(max_steps), self._noise, 0 if limits else self.newcomers,
                self.per_atom, self._per_active, self._factor, self._active, self._arena, nearest, drops, trace,
            )  # fmt: skip
            if why == lars.NOT_FINITE:
                raise ValueError("y holds NaN, infinity or values too large to square")
            indices, weights = self._active[:size].copy(), self._weights[:size].copy()
        return Code(indices, weights, residual_norm, reached, steps, _STOPS[why])


def real_array(values: ArrayLike, name: str) -> Floats:
    array = np.asarray(values)
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def lengths_of(atoms: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", atoms, atoms))
    if not np.isfinite(lengths).all():
        raise ValueError("atoms hold NaN, infinity or values too large to square")
    return lengths
