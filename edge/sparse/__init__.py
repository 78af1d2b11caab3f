"""Sparse coding by LARS, and classification by class residuals. Arrays in, arrays out."""

from edge.sparse.classes import class_residuals, concentration_index, fuse_residuals
from edge.sparse.dictionary import Code, Dictionary, Stop

__all__ = ["Code", "Dictionary", "Stop", "class_residuals", "concentration_index", "fuse_residuals"]
