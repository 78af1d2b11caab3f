"""Measures liveness on real clips and on made-up attacks."""

from edge.cli.main import configure_libraries

configure_libraries()
