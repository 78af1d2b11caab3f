"""Signed commands, and the roster that many doors share."""
