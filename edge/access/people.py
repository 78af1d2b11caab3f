"""An enrolled person, and what may serve as a name."""

import unicodedata
from dataclasses import dataclass

from edge.errors import UsageError

MAX_NAME_LENGTH = 200
SEVERITIES, DEFAULT_SEVERITY = ("info", "warning", "critical"), "warning"  # of a watch list


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    name: str
    allowed: bool
    watch_lists: tuple[str, ...]
    faces: int
    enrolled: str  # RFC 3339
    groups: tuple[str, ...] = ()
    suspended: bool = False
    valid_from: str | None = None  # the first and last days, as YYYY-MM-DD
    valid_until: str | None = None
    cards: int = 0
    consent: str | None = None  # how it was given, in the owner's words
    consent_at: str | None = None
    last_seen: str | None = None

    @classmethod
    def without_terms(cls, name: str, person_id: str = "") -> "Person":
        return cls(person_id, name, False, (), 0, "")


def clean_name(text: str, what: str = "name") -> str:
    """Any printable text. Accents are composed, since macOS spells folder names with them apart."""
    name = unicodedata.normalize("NFC", text).strip()
    if not name:
        raise UsageError(f"a {what} cannot be empty")
    if len(name) > MAX_NAME_LENGTH:
        raise UsageError(f"a {what} has at most {MAX_NAME_LENGTH} characters, not {len(name)}")
    if any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in name):
        raise UsageError(f"the {what} {name!r} holds a control character, or bytes that are not UTF-8")
    return name
