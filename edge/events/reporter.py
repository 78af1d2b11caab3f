"""Makes events, writes each to the log, and only then announces it. Any thread may call it."""

import logging
import threading
import time
import uuid
from collections import deque
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from edge.access.events import ALARMS, Event, EventType, rfc3339
from edge.events.delivery import Announcement, Delivery
from edge.recognition.visit import Verdict
from edge.site.clock import clock_condition
from edge.site.state import State
from edge.store.database import StoreError

_MOST_HELD, _MOST_RECENT = 1000, 50

log = logging.getLogger(__name__)


class Reporter:
    def __init__(self, state: State, replay: bool) -> None:
        self._state, self._replay = state, replay
        self._lock = threading.Lock()
        self._held: deque[Announcement] = deque(maxlen=_MOST_HELD)  # while the log cannot be written
        self.recent: deque[Announcement] = deque(maxlen=_MOST_RECENT)  # for the live view
        self.log_failed = False
        self.delivery: Delivery | None = None

    def new(self, event_type: EventType, **fields: Any) -> Event:
        clock_ok = clock_condition(self._state) == "ok"
        common: dict[str, Any] = {"device": self._state.config.device, "clock_ok": clock_ok, "replay": self._replay}
        return Event(id=str(uuid.uuid4()), time=rfc3339(datetime.now(UTC)), event_type=event_type, **common, **fields)

    def report(self, event_type: EventType, happened_at: float | None = None, **fields: Any) -> None:
        self._record([Announcement(self.new(event_type, **fields), happened_at or time.monotonic())], or_hold=True)

    def verdicts(self, verdicts: Iterable[Verdict]) -> None:
        for verdict in verdicts:
            self._record([Announcement(event, time.monotonic()) for event in self._events_for(verdict)], or_hold=True)

    def record_or_drop(self, announcement: Announcement) -> bool:
        """For what must not happen unless it is in the log."""
        return self._record([announcement], or_hold=False)

    def retry(self) -> None:
        if self.log_failed:
            self._record([], or_hold=True)

    def _events_for(self, verdict: Verdict) -> list[Event]:
        if verdict.person_id is None:
            outcome = EventType(verdict.outcome)
            return [self.new(outcome, track=verdict.track, score=verdict.score, reason=verdict.reason)]
        person = self._state.people.by_id(verdict.person_id)
        if person is None:  # removed a moment ago
            return [self.new(EventType.UNKNOWN, track=verdict.track, reason="no_match")]
        who = {"track": verdict.track, "name": person.name, "person_id": person.id, "score": verdict.score}
        events = [self.new(EventType.IDENTIFIED, **who)]
        if person.watch_lists:
            severity = self._state.watch_lists.gravest(person.watch_lists)
            events.append(self.new(EventType.WATCHLIST, lists=person.watch_lists, severity=severity, **who))
        return events

    def _record(self, new: list[Announcement], or_hold: bool) -> bool:
        with self._lock:
            restored = [Announcement(self.new(EventType.LOG_RESTORED), time.monotonic())] if self.log_failed else []
            batch = [*self._held, *restored, *new]
            try:
                logged = self._state.events.append(*(announcement.event for announcement in batch))
            except StoreError as error:
                self._hold(new if or_hold else [], error)
                return False
            self._held.clear()
            self.log_failed = False
            for announcement, event in zip(batch, logged, strict=True):
                announcement.event = event
                self.recent.append(announcement)
                if self.delivery:
                    self.delivery.announce(announcement)
                # No name: the system's journal is beyond the reach of `people remove`.
                log.info("event %d: %s%s", event.seq, event.event_type, f" ({event.reason})" if event.reason else "")
            return True

    def _hold(self, new: list[Announcement], error: StoreError) -> None:
        if not self.log_failed:
            self.log_failed = True
            log.error("cannot write the log, so no face opens the door: %s", error)
            new = [Announcement(self.new(EventType.LOG_FAILED, reason="cannot_write"), time.monotonic()), *new]
        self._held += new
        for announcement in new:
            if self.delivery and announcement.event.event_type in ALARMS:
                self.delivery.raise_unlogged(announcement)
