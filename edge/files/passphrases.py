"""Secrets that a person types."""

import unicodedata

from edge.errors import UsageError

SHORTEST, LONGEST = 10, 1000


def as_typed(text: str) -> str:
    """Keyboards differ in how they spell an accent."""
    return unicodedata.normalize("NFKC", text)


def check_strength(text: str, what: str) -> None:
    if not SHORTEST <= len(text) <= LONGEST or len(set(text)) < 5:
        raise UsageError(f"a {what} has {SHORTEST} to {LONGEST:,} characters, and at least 5 different ones")
