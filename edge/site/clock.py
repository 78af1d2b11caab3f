"""The present moment, as far as it can be believed. A Pi has no battery, and wakes at the time when it last ran."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from edge.access.events import rfc3339
from edge.devices import kernel_clock
from edge.store.errors import StoreError
from edge.store.event_log import EventLog


class Clock:
    """The wall clock, judged against the time server and the latest logged event."""

    def __init__(self, events: EventLog, trust_unsynchronised: bool) -> None:
        self._events, self._trust_unsynchronised = events, trust_unsynchronised

    def condition(self) -> Literal["ok", "behind", "unsynchronised"]:
        with suppress(StoreError):  # with a log that cannot even be read, nobody is let in anyway
            if self._events.latest_time > rfc3339(datetime.now(UTC)):  # read in this order, since events keep coming
                return "behind"
        return "ok" if self._trust_unsynchronised or kernel_clock.is_synchronised() else "unsynchronised"

    def trusted_now(self) -> datetime | None:
        return datetime.now(UTC) if self.condition() == "ok" else None
