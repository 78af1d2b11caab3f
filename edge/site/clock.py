"""The present moment, as far as it can be believed. A Pi has no battery, and wakes at the time when it last ran."""

from datetime import UTC, datetime
from typing import Literal

from edge.access.events import rfc3339
from edge.access.people import Person
from edge.access.rules import Denial, Occasion, denial
from edge.devices import kernel_clock
from edge.site.state import State


def clock_condition(state: State) -> Literal["ok", "behind", "unsynchronised"]:
    if state.events.latest_time > rfc3339(datetime.now(UTC)):  # read in this order, since others are logging
        return "behind"
    return "ok" if state.config.clock.trust_unsynchronised or kernel_clock.is_synchronised() else "unsynchronised"


def trusted_now(state: State) -> datetime | None:
    return datetime.now(UTC) if clock_condition(state) == "ok" else None


def denial_now(state: State, person: Person) -> Denial | None:
    occasion = Occasion(trusted_now(state), state.config.clock.time_zone, state.holidays.all(), state.config.device)
    return denial(person, state.groups.of(person), occasion) or (Denial.LOCKED_DOWN if state.locked_down else None)
