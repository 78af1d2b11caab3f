"""A dictionary for very many atoms, which can change while it is in use."""

import numpy as np
from numpy.typing import ArrayLike

from edge.sparse import lars, working_sets
from edge.sparse.algebra import Floats, Indices
from edge.sparse.solver import NO_ATOMS, Code, Solver, lengths_of, real_array


class CompactDictionary:
    """Keeps each coordinate in two bytes, to within 1/64,000 of its atom's largest.

    The first bytes alone bound every atom's correlation, and only the atoms that these bounds cannot rule out
    are read whole. So a code meets the optimality conditions over all the atoms, as they are kept.
    """

    def __init__(self, dim: int) -> None:
        self._solver = Solver(np.empty((0, dim), np.float32), np.empty((0, 0), np.float32), 2 * dim)

    def __len__(self) -> int:
        return len(self._solver.coarse)

    def write(self, start: int, atoms: ArrayLike) -> None:
        """Replace everything from the place `start` on by these atoms. At `len(self)`, that appends them."""
        solver, given = self._solver, real_array(atoms, "atoms").astype(np.float32, copy=False)
        if given.ndim != 2 or given.shape[1] != solver.coarse.shape[1] or not 0 <= start <= len(self):
            raise ValueError(f"cannot put atoms of the shape {given.shape} at {start} in {solver.coarse.shape}")
        lengths, count = lengths_of(given), start + len(given)
        scales = np.abs(given).max(axis=1) / np.float32(127)
        steps = given / np.maximum(scales, np.float32(1e-30))[:, None]
        coarse = np.rint(steps)
        fine = np.rint((steps - coarse) * working_sets.FINE_STEPS)
        with solver.lock:
            for plane, values in ((solver.coarse, coarse), (solver.fine, fine)):
                plane.resize((count, plane.shape[1]), refcheck=False)  # in place, where a copy might not fit
                plane[start:] = values
            kept = solver.per_atom[:, :start]
            solver.size_for(count)
            for row, values in ((lars.LENGTH, lengths), (working_sets.SCALE, scales)):
                solver.per_atom[row, :start], solver.per_atom[row, start:] = kept[row], values

    def erase(self, places: Indices) -> None:
        """They become zero, and the others keep their places."""
        solver = self._solver
        with solver.lock:
            solver.coarse[places] = solver.fine[places] = solver.per_atom[:, places] = 0

    def take(self, places: Indices) -> Floats:
        solver = self._solver
        with solver.lock:
            steps = solver.fine[places] * np.float32(1 / working_sets.FINE_STEPS) + solver.coarse[places]
            return np.asarray(steps * solver.per_atom[working_sets.SCALE, places, None], np.float32)

    def solve(
        self, y: ArrayLike, penalty: float, positive: bool, exclude: Indices | None = None, nearest: Indices = NO_ATOMS
    ) -> Code:
        """As `Dictionary.solve`. The places of the atoms most like `y` are written to the start of `nearest`."""
        if not penalty > 0:
            raise ValueError("a compact dictionary needs a penalty above 0")
        return self._solver.solve(y, penalty, positive, exclude, nearest=nearest)
