"""A dictionary of atoms, with the workspaces to solve the Lasso over it."""

import math
import threading
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from edge.sparse import lars
from edge.sparse.lars import Floats, Indices

_ROUNDING_ERRORS = 4  # in one correlation, as a multiple of the type's epsilon
_STEPS_PER_ACTIVE_ATOM = 50  # real paths take one to three; this only bounds a cycle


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


@dataclass(frozen=True, slots=True)
class Code:
    """The non-zero weights of a Lasso solution, in the order in which their atoms joined."""

    indices: Indices
    weights: Floats
    residual_norm: float
    penalty: float  # at which this is the solution: higher than the one asked for if another rule came first
    steps: int
    stop: Stop


class Dictionary:
    """Atoms as the rows of an (n_atoms, dim) array. float32 is kept; other real types become float64.

    The Gram matrix is cached if it fits in `memory_mb`. Without it the answers are the same, and each
    step costs one pass over the atoms. Threads may share a dictionary; they take turns.
    """

    def __init__(self, atoms: ArrayLike, memory_mb: float = 128) -> None:
        given = _real_array(atoms, "atoms")
        if given.ndim != 2 or given.size == 0:
            raise ValueError(f"atoms must have the shape (n_atoms, dim), both above 0, not {given.shape}")
        if not memory_mb >= 0:
            raise ValueError(f"memory_mb must be 0 or more, not {memory_mb}")
        real = np.float32 if given.dtype == np.float32 else np.float64
        self.atoms: Floats = np.array(given, dtype=real, order="C")  # a copy, so the cache cannot go stale
        self.atoms.flags.writeable = False
        lengths = np.sqrt(np.einsum("ij,ij->i", self.atoms, self.atoms))
        if not np.isfinite(lengths).all():
            raise ValueError("atoms hold NaN, infinity or values too large to square")

        count, dim = self.atoms.shape
        gram_fits = count * count * self.atoms.itemsize <= memory_mb * 2**20
        self._gram: Floats = self.atoms @ self.atoms.T if gram_fits else np.empty((0, 0), real)
        most_active = min(count, 2 * dim)  # near copies can be active together
        self._noise = _ROUNDING_ERRORS * float(np.finfo(real).eps)
        self._step_limit = _STEPS_PER_ACTIVE_ATOM * most_active + count
        self._signal = np.empty(dim, real)
        self._per_atom = np.empty((lars.PER_ATOM_ROWS, count), real)
        self._per_atom[lars.LENGTH] = lengths
        self._per_active = np.empty((lars.PER_ACTIVE_ROWS, most_active))
        self._factor = np.empty((most_active, most_active))
        self._active = np.empty(most_active, np.intp)
        self._scratch = np.empty(dim, real)
        self._workspace_lock = threading.Lock()

    @property
    def cache_bytes(self) -> int:
        return self._gram.nbytes

    def solve(
        self,
        y: ArrayLike,
        penalty: float = 0.05,
        positive: bool = False,
        *,
        max_residual: float = 0.0,
        max_l1: float = math.inf,
        max_steps: int | None = None,
    ) -> Code:
        """Minimise 1/2 |y - atoms.T x|^2 + penalty |x|_1, over x >= 0 if `positive`.

        The path ends earlier if the residual's norm falls to `max_residual`, the weights' l1 norm rises
        to `max_l1`, or `max_steps` segments are done. Pass `penalty=0` to stop by those alone.
        """
        signal = _real_array(y, "y")
        if signal.shape != self._signal.shape:
            raise ValueError(f"y must have the shape {self._signal.shape}, not {signal.shape}")
        step_limit = self._step_limit if max_steps is None else max_steps
        if not (penalty >= 0 and max_residual >= 0 and max_l1 >= 0 and step_limit >= 0):
            raise ValueError("penalty, max_residual, max_l1 and max_steps must be 0 or more, and not NaN")
        with self._workspace_lock:
            self._signal[:] = signal
            size, residual_norm, reached, steps, why = lars.follow_path(
                self.atoms, self._gram, self._signal,
                float(penalty), bool(positive), float(max_residual), float(max_l1), int(step_limit), self._noise,
                self._per_atom, self._per_active, self._factor, self._active, self._scratch,
            )  # fmt: skip
            if why == lars.NOT_FINITE:
                raise ValueError("y holds NaN, infinity or values too large to square")
            indices, weights = self._active[:size].copy(), self._per_active[lars.WEIGHT, :size].copy()
        return Code(indices, weights, residual_norm, reached, steps, _STOPS[why])


def _real_array(values: ArrayLike, name: str) -> Floats:
    array = np.asarray(values)
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    return array
