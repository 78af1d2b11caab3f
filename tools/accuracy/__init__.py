"""Measures accuracy on the research data, and sets the shipped thresholds."""

from edge.cli.main import configure_libraries

configure_libraries()
