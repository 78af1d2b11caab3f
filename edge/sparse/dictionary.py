"""A dictionary of atoms, with the workspaces to solve the Lasso over it."""

import math
import threading
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from edge.sparse import lars
from edge.sparse.kernel_cache import checked_cache
from edge.sparse.lars import Floats, Indices

_ROUNDING_ERRORS = 4  # in one correlation, as a multiple of the type's epsilon
_STEPS_PER_ACTIVE_ATOM = 50  # real paths take one to three; this only bounds a cycle
_NO_ATOMS = np.empty(0, np.intp)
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


@dataclass(frozen=True, slots=True)
class Code:
    """The non-zero weights of a Lasso solution, in the order in which their atoms joined."""

    indices: Indices
    weights: Floats
    residual_norm: float
    penalty: float  # at which this is the solution: higher than the one asked for if another rule came first
    steps: int
    stop: Stop
    error: Floats | None = None  # (dim,), with the sparse-error model


class Dictionary:
    """Atoms as the rows of an (n_atoms, dim) array. float32 is kept; other real types become float64.

    The Gram matrix is cached if it fits in `memory_mb`. Without it the answers are the same, and each
    step costs one pass over the atoms. Threads may share a dictionary; they take turns.

    With `sparse_error`, a code also has an error vector, of either sign and under the same penalty, which
    absorbs the few coordinates that are grossly wrong. No Gram matrix is cached then.
    """

    def __init__(self, atoms: ArrayLike, memory_mb: float = 128, *, sparse_error: bool = False) -> None:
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
        self._sparse_error = sparse_error
        gram_fits = not sparse_error and count * count * self.atoms.itemsize <= memory_mb * 2**20
        self._gram: Floats = self.atoms @ self.atoms.T if gram_fits else np.empty((0, 0), real)
        if sparse_error:
            count, lengths = count + dim, np.concatenate([lengths, np.ones(dim)])
        most_active = min(count, 2 * dim)  # near copies can be active together
        self._noise = _ROUNDING_ERRORS * float(np.finfo(real).eps)
        self._step_limit = _STEPS_PER_ACTIVE_ATOM * most_active + count
        self._signal: Floats = np.empty(dim, real)
        self._per_atom = np.empty((lars.PER_ATOM_ROWS, count), real)
        self._per_atom[lars.LENGTH] = lengths
        self._per_active = np.empty((lars.PER_ACTIVE_ROWS, most_active))
        self._factor = np.empty((most_active, most_active))
        self._active = np.empty(most_active, np.intp)
        self._scratch: Floats = np.empty(dim, real)
        self._workspace_lock = threading.Lock()
        with _loading:
            if real not in _loaded:
                with checked_cache():
                    self.solve(np.zeros(dim))
                _loaded.add(real)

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
        exclude: Indices | None = None,
    ) -> Code:
        """Minimise 1/2 |y - atoms.T x|^2 + penalty |x|_1, over x >= 0 if `positive`.

        The path ends earlier if the residual's norm falls to `max_residual`, the weights' l1 norm rises
        to `max_l1`, or `max_steps` segments are done. Pass `penalty=0` to stop by those alone.
        The atoms in `exclude` are left out.
        """
        signal = _real_array(y, "y")
        if signal.shape != self._signal.shape:
            raise ValueError(f"y must have the shape {self._signal.shape}, not {signal.shape}")
        step_limit = self._step_limit if max_steps is None else max_steps
        if not (penalty >= 0 and max_residual >= 0 and max_l1 >= 0 and step_limit >= 0):
            raise ValueError("penalty, max_residual, max_l1 and max_steps must be 0 or more, and not NaN")
        count = len(self.atoms)
        # Indexing checks the bounds, which the kernel does not.
        exclude = _NO_ATOMS if exclude is None else np.arange(count)[exclude]
        with self._workspace_lock:
            self._signal[:] = signal
            size, residual_norm, reached, steps, why = lars.follow_path(
                self.atoms, self._gram, self._signal, float(penalty), count if positive else 0, exclude,
                float(max_residual), float(max_l1), int(step_limit), self._noise,
                self._per_atom, self._per_active, self._factor, self._active, self._scratch,
            )  # fmt: skip
            if why == lars.NOT_FINITE:
                raise ValueError("y holds NaN, infinity or values too large to square")
            indices, weights = self._active[:size].copy(), self._per_active[lars.WEIGHT, :size].copy()
        error = None
        if self._sparse_error:
            stored, error = indices < count, np.zeros(len(signal))
            error[indices[~stored] - count] = weights[~stored]
            indices, weights = indices[stored], weights[stored]
        return Code(indices, weights, residual_norm, reached, steps, _STOPS[why], error)


def _real_array(values: ArrayLike, name: str) -> Floats:
    array = np.asarray(values)
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    return array
