"""The configuration, and its editing."""
