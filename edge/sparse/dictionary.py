"""A fixed dictionary of atoms, to solve the Lasso over."""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from edge.sparse import lars
from edge.sparse.algebra import Floats, Indices
from edge.sparse.solver import Code, Solver, Stop, lengths_of, real_array


class Dictionary:
    """Atoms as the rows of an (n_atoms, dim) array. float32 is kept; other real types become float64.

    The Gram matrix is cached if it fits in `memory_mb`. Without it the answers are the same, and a code
    costs a few passes over the atoms. Threads may share a dictionary; they take turns.

    With `sparse_error`, a code also has an error vector, of either sign and under the same penalty, which
    absorbs the few coordinates that are grossly wrong. No Gram matrix is cached then.
    """

    def __init__(self, atoms: ArrayLike, memory_mb: float = 128, *, sparse_error: bool = False) -> None:
        given = real_array(atoms, "atoms")
        if given.ndim != 2 or given.size == 0:
            raise ValueError(f"atoms must have the shape (n_atoms, dim), both above 0, not {given.shape}")
        if not memory_mb >= 0:
            raise ValueError(f"memory_mb must be 0 or more, not {memory_mb}")
        real = np.float32 if given.dtype == np.float32 else np.float64
        own: Floats = np.array(given, dtype=real, order="C")  # a copy, so the cache cannot go stale
        self.atoms = own.view()
        self.atoms.flags.writeable = False
        lengths, (count, dim) = lengths_of(own), own.shape
        gram_fits = not sparse_error and count * count * own.itemsize <= memory_mb * 2**20
        if sparse_error:
            count, lengths = count + dim, np.concatenate([lengths, np.ones(dim)])
        self._sparse_error = sparse_error
        # Near copies can be active together, so more than `dim` atoms can be.
        self._most_active = min(count, 2 * dim)
        self._solver = Solver(own, own @ own.T if gram_fits else np.empty((0, 0), real), self._most_active)
        self._solver.size_for(count)
        self._solver.per_atom[lars.LENGTH] = lengths

    @property
    def cache_bytes(self) -> int:
        return self._solver.gram.nbytes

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
        if penalty and not (max_residual or max_l1 != math.inf or max_steps is not None or self._sparse_error):
            return self._solver.solve(y, penalty, positive, exclude)
        return self._with_error(self._solver.solve(y, penalty, positive, exclude, (max_residual, max_l1, max_steps)))

    def path(self, y: ArrayLike, penalty: float = 0.0, positive: bool = False, *, lasso: bool = True) -> list[Code]:
        """The code at the end of each segment, down to the penalty. In between, the weights move in straight lines.

        Without `lasso` it is plain LARS, in which a weight may pass through zero and no atom ever leaves.
        """
        follow = partial(self._solver.solve, y, penalty, positive, limits=(0.0, math.inf, None), drops=lasso)
        last = follow()
        trace = np.zeros((last.steps, 1 + 2 * self._most_active))
        follow(trace=trace)
        codes = []
        for steps, row in enumerate(trace[:-1], start=1):
            used = row[2::2] != 0
            code = self._with_error(
                Code(row[1::2][used].astype(np.intp), row[2::2][used], 0, row[0], steps, Stop.STEPS)
            )
            residual = (
                np.asarray(y) - code.weights @ self.atoms[code.indices] - (0 if code.error is None else code.error)
            )
            codes.append(code._replace(residual_norm=float(np.linalg.norm(residual))))
        return [*codes, self._with_error(last)]

    def _with_error(self, code: Code) -> Code:
        if not self._sparse_error:
            return code
        count, dim = self.atoms.shape
        stored, error = code.indices < count, np.zeros(dim)
        error[code.indices[~stored] - count] = code.weights[~stored]
        return code._replace(indices=code.indices[stored], weights=code.weights[stored], error=error)
