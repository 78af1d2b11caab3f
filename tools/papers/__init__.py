"""Reproduces the tables of the three papers."""

from edge.cli.main import configure_libraries

configure_libraries()
