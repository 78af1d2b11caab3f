"""Turns verdicts and faults into events. Each is written to the log before it is announced."""

import logging
import uuid
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime

from edge.access.events import Event, EventType, rfc3339
from edge.recognition.visit import Verdict
from edge.service.state import State

log = logging.getLogger(__name__)


class Reporter:
    def __init__(self, state: State, replay: bool, announce: Callable[[Event], None]) -> None:
        self._state, self._replay, self._announce = state, replay, announce

    def verdicts(self, verdicts: Iterable[Verdict]) -> None:
        for verdict in verdicts:
            self._record(*self._events_for(verdict))

    def condition(self, event_type: EventType, reason: str | None = None) -> None:
        self._record(replace(self._new(event_type), reason=reason))

    def _events_for(self, verdict: Verdict) -> list[Event]:
        event = replace(self._new(EventType(verdict.outcome)), track=verdict.track)
        if verdict.person_id is None:
            return [replace(event, score=verdict.score, reason=verdict.reason)]
        person = self._state.people.by_id(verdict.person_id)
        if person is None:  # removed a moment ago
            return [replace(event, event_type=EventType.UNKNOWN, reason="no_match")]
        event = replace(event, name=person.name, person_id=person.id, score=verdict.score)
        alarm = replace(event, id=str(uuid.uuid4()), event_type=EventType.WATCHLIST, lists=person.watch_lists)
        return [event, alarm] if person.watch_lists else [event]

    def _new(self, event_type: EventType) -> Event:
        now, device = rfc3339(datetime.now(UTC)), self._state.config.device
        return Event(id=str(uuid.uuid4()), time=now, device=device, event_type=event_type, replay=self._replay)

    def _record(self, *events: Event) -> None:
        for event in self._state.events.append(*events):
            self._announce(event)
            # No name: the system's journal is beyond the reach of `people remove`.
            log.info("event %d: %s%s", event.seq, event.event_type, f" ({event.reason})" if event.reason else "")
