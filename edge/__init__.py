"""Lassogate: a face-recognition terminal for the Raspberry Pi."""

__version__ = "0.4.0"
