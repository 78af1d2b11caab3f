"""Sparse coding by LARS, and classification by class residuals. Arrays in, arrays out."""

from edge.sparse.classes import class_residuals, concentration_index, fuse_residuals
from edge.sparse.compact import CompactDictionary
from edge.sparse.dictionary import Dictionary
from edge.sparse.greedy import forward_selection, forward_stagewise
from edge.sparse.solver import Code, Stop

__all__ = [
    "Code",
    "CompactDictionary",
    "Dictionary",
    "Stop",
    "class_residuals",
    "concentration_index",
    "forward_selection",
    "forward_stagewise",
    "fuse_residuals",
]
