"""The survey's eight subspace methods. Each turns rows of pixels and their people into plain arrays.

It needs the extra `[lab]`. Only `fit` and `evaluate` import it.
"""

import warnings
from collections.abc import Callable

import numpy as np
import scipy.linalg
from numpy.typing import NDArray
from sklearn.decomposition import NMF, PCA, FastICA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.neighbors import kneighbors_graph

from edge.errors import UsageError
from edge.features.feature import Vector
from edge.features.subspace import Arrays

Labels = NDArray[np.intp]
Matrix = NDArray[np.float64]
Method = Callable[[Matrix, Labels, int, int], Matrix]  # (centred rows, labels, dim, seed) to a projection

_USUAL_DIM, _FEWEST_FACES = 60, 4
_MOST_ANCHORS, _KERNEL_WIDTH = 1000, 0.25  # gamma, over the rows' total variance
_BEFORE_SUPERVISED = 300  # principal components
_SHRINKAGE = 0.3  # of the scatter within people, which is singular, towards a sphere
_NEIGHBOURS = 4
_INFOMAX_STEPS, _INFOMAX_RATE = 500, 0.1


def _principal_axes(rows: Matrix, dim: int, seed: int) -> Matrix:
    return np.asarray(PCA(dim, random_state=seed).fit(rows).components_.T)


def _pca(rows: Matrix, _labels: Labels, dim: int, seed: int) -> Matrix:
    return _principal_axes(rows, dim, seed)


def _lda(rows: Matrix, labels: Labels, dim: int, seed: int) -> Matrix:
    axes = _principal_axes(rows, min(max(_BEFORE_SUPERVISED, dim), len(rows) - 1, rows.shape[1]), seed)
    fitted = LinearDiscriminantAnalysis(solver="eigen", shrinkage=_SHRINKAGE).fit(rows @ axes, labels)
    return np.asarray(axes @ fitted.scalings_[:, :dim])


def _lpp(rows: Matrix, _labels: Labels, dim: int, seed: int) -> Matrix:
    """Directions along which neighbouring faces stay close, for how far all faces spread."""
    axes = _principal_axes(rows, min(2 * dim, len(rows) - 1, rows.shape[1]), seed)
    reduced = rows @ axes
    graph = kneighbors_graph(reduced, min(_NEIGHBOURS, len(rows) - 1), mode="distance")
    graph.data = np.exp(-(graph.data**2) / max(np.mean(graph.data**2), 1e-12))
    graph = graph.maximum(graph.T)
    spread = (reduced.T * np.asarray(graph.sum(axis=1)).ravel()) @ reduced
    roughness = spread - reduced.T @ (graph @ reduced)
    sphere = np.eye(len(spread)) * np.trace(roughness) / len(spread)
    _, directions = scipy.linalg.eigh(spread, (1 - _SHRINKAGE) * roughness + _SHRINKAGE * sphere)
    return np.asarray(axes @ directions[:, ::-1][:, :dim])


def _infomax(signals: Matrix) -> Matrix:
    """Bell and Sejnowski's rule with the natural gradient, on white signals in rows. Returns the unmixing matrix."""
    unmixing = identity = np.eye(len(signals))
    for _ in range(_INFOMAX_STEPS):
        sources = unmixing @ signals
        unmixing = (
            unmixing + _INFOMAX_RATE * (identity - np.tanh(sources / 2) @ sources.T / sources.shape[1]) @ unmixing
        )
    return unmixing


def _independent_images(rows: Matrix, dim: int, seed: int, unmix: Callable[[Matrix], Matrix]) -> Matrix:
    """Bartlett's first architecture: the basis images are independent, and a face is its weights on them."""
    axes = _principal_axes(rows, dim, seed)
    return np.asarray(np.linalg.pinv(unmix(axes.T * np.sqrt(len(axes))) @ axes.T))


def _ica(rows: Matrix, _labels: Labels, dim: int, seed: int) -> Matrix:
    return _independent_images(rows, dim, seed, _infomax)


def _fastica(rows: Matrix, _labels: Labels, dim: int, seed: int) -> Matrix:
    return _independent_images(rows, dim, seed, lambda white: FastICA(random_state=seed).fit(white.T).components_)


def _nmf(rows: Matrix, _labels: Labels, dim: int, seed: int) -> Matrix:
    """A face is its least-squares weights on the parts. These rows are not centred."""
    parts = NMF(dim, init="nndsvda", random_state=seed).fit(rows - min(rows.min(), 0)).components_
    return np.asarray(np.linalg.pinv(parts / np.maximum(np.linalg.norm(parts, axis=1, keepdims=True), 1e-12), 1e-3))


_METHODS: dict[str, Method] = {
    "pca": _pca,
    "lda": _lda,
    "ica": _ica,
    "fastica": _fastica,
    "nmf": _nmf,
    "kpca": _pca,
    "kfda": _lda,
    "lpp": _lpp,
}


def fit_subspace(method: str, pixels: Vector, labels: Labels, dim: int | None, seed: int = 0) -> Arrays:
    """The rows of `pixels` have unit length."""
    dim, rows, arrays = _checked_dim(method, pixels, labels, dim), pixels.astype(np.float64), {}
    mixing = None
    if method in ("kpca", "kfda"):  # Nystrom's map is exact while every face is an anchor
        gamma = _KERNEL_WIDTH / rows.var(axis=0).sum()
        kernel = Nystroem(gamma=gamma, n_components=min(len(rows), _MOST_ANCHORS), random_state=seed).fit(rows)
        arrays, mixing = {"anchors": kernel.components_, "gamma": np.array(gamma)}, kernel.normalization_.T
        rows = np.exp(2 * gamma * (rows @ kernel.components_.T - 1))
    mean = rows.mean(axis=0)
    centred = rows if method == "nmf" else rows - mean
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the last iterations change nothing that matters
        warnings.filterwarnings("ignore", "Only one sample available")
        projection = _METHODS[method](centred if mixing is None else centred @ mixing, labels, dim, seed)
    arrays |= {"mean": mean, "projection": projection if mixing is None else mixing @ projection}
    return {name: np.asarray(array, np.float32) for name, array in arrays.items()}


def _checked_dim(method: str, pixels: Vector, labels: Labels, dim: int | None) -> int:
    faces, people = len(np.unique(pixels, axis=0)), len(np.unique(labels))
    if faces < _FEWEST_FACES:
        raise UsageError(f"{method} needs at least {_FEWEST_FACES} different faces, and there are {faces}")
    most, limit = min(faces - 1, pixels.shape[1]), f"{faces} different faces"
    if people < 2:
        raise UsageError(f"{method} would learn nothing about telling people apart from one person's faces")
    if method in ("lda", "kfda"):
        if people < 3 or faces <= people:
            raise UsageError(
                f"{method} needs three people or more, and several faces of some; there are {people} with {faces}"
            )
        most, limit = min(most, people - 1), f"{people} people"
    if method in ("kpca", "kfda") and most >= _MOST_ANCHORS:
        most, limit = _MOST_ANCHORS - 1, f"its {_MOST_ANCHORS} anchors"
    if dim and dim > most:
        raise UsageError(f"{method} can give at most {most} dimensions from {limit}, not {dim}")
    return dim or min(most, _USUAL_DIM)
