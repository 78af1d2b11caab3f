"""The two ancestors of LARS (thesis 2.3), as references. Atoms are rows of unit length; each gives all weights."""

import numpy as np

from edge.sparse.algebra import Floats


def forward_selection(atoms: Floats, y: Floats, max_residual: float = 0.0) -> Floats:
    """Take all that the most correlated unused atom can explain, and go on with what is left."""
    weights, residual, unused = np.zeros(len(atoms)), np.array(y, float), np.ones(len(atoms), bool)
    while unused.any() and np.linalg.norm(residual) > max_residual:
        correlations = atoms @ residual
        best = np.where(unused, np.abs(correlations), -1).argmax()
        weights[best], unused[best] = correlations[best], False
        residual -= weights[best] * atoms[best]
    return weights


def forward_stagewise(atoms: Floats, y: Floats, step: float, penalty: float = 0.0) -> Floats:
    """Move a small step along the most correlated atom, until no correlation is above the penalty, or the step."""
    if not step > 0:
        raise ValueError(f"step must be above 0, not {step}")
    weights, residual = np.zeros(len(atoms)), np.array(y, float)
    while True:
        correlations = atoms @ residual
        best = np.abs(correlations).argmax()
        if not abs(correlations[best]) > max(penalty, step):
            return weights
        weights[best] += step * np.sign(correlations[best])
        residual -= step * np.sign(correlations[best]) * atoms[best]
