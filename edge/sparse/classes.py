"""From a sparse code to evidence about classes. `labels[j]` is the class of atom j, counted from 0."""

from collections.abc import Sequence

import numpy as np

from edge.sparse.algebra import Floats, Indices
from edge.sparse.solver import Code


def class_residuals(atoms: Floats, labels: Indices, n_classes: int, y: Floats, code: Code) -> Floats:
    """For each class, the norm of what is left of `y` after subtracting that class's part of the code."""
    if code.error is not None:
        y = y - code.error
    residuals = np.full(n_classes, float(np.linalg.norm(y)))
    used, slots = np.unique(labels[code.indices], return_inverse=True)
    weights_by_class = np.zeros((len(used), len(slots)))
    weights_by_class[slots, np.arange(len(slots))] = code.weights
    residuals[used] = np.linalg.norm(y - weights_by_class @ atoms[code.indices], axis=1)
    return residuals


def concentration_index(labels: Indices, n_classes: int, code: Code) -> float:
    """The sparsity concentration index (SCI): 1 if one class holds all the weight, 0 if all hold the same.

    It is 0 where it shows nothing: for an empty code, and for a single class.
    """
    if n_classes < 2 or not len(code.indices):
        return 0.0
    mass = np.bincount(labels[code.indices], np.abs(code.weights))
    return float((n_classes * mass.max() / mass.sum() - 1) / (n_classes - 1))


def fuse_residuals(residuals: Sequence[Floats], weights: Sequence[float]) -> Floats:
    """Divide each channel's class residuals by their sum, then average the channels by `weights`."""
    stacked = np.array(residuals, dtype=np.float64)
    totals = stacked.sum(axis=1, keepdims=True)
    shares = np.divide(stacked, totals, out=np.full_like(stacked, 1 / stacked.shape[1]), where=totals > 0)
    return np.asarray(np.average(shares, axis=0, weights=weights))
