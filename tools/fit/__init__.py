"""Fits the arrays that ship in edge/features/fitted.npz."""

from edge.cli.main import configure_libraries

configure_libraries()
