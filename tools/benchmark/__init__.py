"""Lassogate beside its peers, on one thread, in one run."""

from edge.cli.main import configure_libraries

configure_libraries()
