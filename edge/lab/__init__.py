"""Measuring and explaining."""
