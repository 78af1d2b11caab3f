"""Deciding who comes in, and driving the outputs."""
