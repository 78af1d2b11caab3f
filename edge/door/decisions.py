"""What the doorkeeper decides, and what it may ask on the way."""

from collections.abc import Callable
from dataclasses import dataclass

from edge.access.rules import Denial
from edge.recognition.recogniser import Match
from edge.vision.measured_face import MeasuredFace

Rules = Callable[[str], Denial | None]  # why the person with this id may not enter now, if they may not
Verify = Callable[[MeasuredFace, str], Match]  # how like the person with this id a face is


@dataclass(frozen=True, slots=True)
class Grant:
    """The decision to let somebody in. It has no person if a command asked for it."""

    person_id: str | None = None
    track: int | None = None
    score: float | None = None
    cue: str | None = None  # the sign of life, unless none was needed
    card_holder: str | None = None
    command_id: str | None = None


@dataclass(frozen=True, slots=True)
class Refusal:
    """The decision to turn somebody away."""

    reason: Denial
    person_id: str | None = None
    track: int | None = None
    score: float | None = None
    card_holder: str | None = None
    detail: str | None = None


Decision = Grant | Refusal
