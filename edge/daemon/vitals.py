"""How a running daemon is doing, and how another process asks it: through the store, which both can reach."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from edge.site.state import State

_QUESTION, _ANSWER = "vitals/question", "vitals/answer"
_PATIENCE_S = 5.0


@dataclass(frozen=True, slots=True)
class Light:
    bright_level: int  # the grey level that the brightest tenth of the picture reaches
    glaring_share: float
    is_featureless: bool


@dataclass(frozen=True, slots=True)
class Vitals:
    status: dict[str, Any]
    light: Light | None  # None without a recent frame
    has_broker: bool
    broker_complaint: str | None


def ask_daemon(state: State) -> Vitals | None:
    database, question = state.database, secrets.token_hex(8)
    database.set(_QUESTION, question)
    give_up_at = time.monotonic() + _PATIENCE_S
    while time.monotonic() < give_up_at:
        asked, _, answer = (database.setting(_ANSWER) or "").partition(" ")
        if asked == question:
            return msgspec.json.decode(answer, type=Vitals)
        time.sleep(0.05)
    return None


def answer_if_asked(state: State, vitals: Callable[[], Vitals]) -> None:
    if question := state.database.setting(_QUESTION):
        with state.database.transaction():
            state.database.set(_ANSWER, f"{question} {msgspec.json.encode(vitals()).decode()}")
            state.database.set(_QUESTION, None)
