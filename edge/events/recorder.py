"""The event log's one writer. Other threads hand it events and go on, so none of them waits for the disk."""

import logging
import math
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar

from edge.access.events import ALARMS, Event, EventType, rfc3339
from edge.access.rules import Denial
from edge.events.announcements import Announcement, Announcements
from edge.site.clock import Clock
from edge.site.job_queue import JobQueue
from edge.store.errors import StoreError
from edge.store.event_log import EventLog, describe_loss

_MOST_HELD = 1000
_RETRY_S = 1.0
_FLUSH_PATIENCE_S = 5.0

Result = TypeVar("Result")

log = logging.getLogger(__name__)


class Recorder:
    """Makes events, writes each to the log, and only then announces it. While it cannot write, it holds them."""

    def __init__(self, events: EventLog, clock: Clock, announcements: Announcements, device: str, replay: bool) -> None:
        self._events, self._clock, self._announcements = events, clock, announcements
        self._device, self._replay = device, replay
        self._jobs = JobQueue()
        self._held: list[Announcement] = []
        self._overflow: Counter[EventType] = Counter()  # the events that there was no room to hold
        self._must_retract = False
        self._retry_at = -math.inf
        self.failure: StoreError | None = None  # why the log cannot be written

    def new(self, event_type: EventType, **fields: Any) -> Event:
        """An event that has the present time."""
        time_now = rfc3339(datetime.now(UTC))
        return Event(
            id=str(uuid.uuid4()),
            time=time_now,
            device=self._device,
            event_type=event_type,
            replay=self._replay,
            **fields,
        )

    def report(self, event_type: EventType, **fields: Any) -> None:
        announcement = Announcement(self.new(event_type, **fields), time.monotonic())
        self._announcements.expect(announcement)
        self._jobs.submit(partial(self._hold, announcement))

    def record_unless(
        self, announcement: Announcement, objection: Callable[[], Denial | None], act: Callable[[Announcement], None]
    ) -> Future[Denial | None]:
        """For what is either both logged and done, or neither. The answer is why it was neither.

        `objection` is asked once the log is ready to take the event, and again once it has, since a write can be slow.
        """
        return self._submit(partial(self._record_unless, announcement, objection, act))

    def write(self, change: Callable[[], Result]) -> Future[Result]:
        """Makes any other change to the log's file, after the events so far. The answer can be a StoreError."""
        return self._submit(partial(self._write, change))

    def flush(self) -> None:
        """Waits until all that was handed in so far is written, or has failed."""
        wait([self._submit(self._write_held_if_due)], _FLUSH_PATIENCE_S)

    def run(self, finished: threading.Event) -> None:
        with suppress(StoreError):
            self._write(self._events.check_writable)
        self._jobs.run(finished, when_idle=self._write_held_if_due)
        self._retry_at = -math.inf
        self._write_held_if_due()

    def _submit(self, job: Callable[[], Result]) -> Future[Result]:
        answer: Future[Result] = Future()

        def do() -> None:
            try:
                answer.set_result(job())
            except StoreError as error:
                answer.set_exception(error)

        self._jobs.submit(do)
        return answer

    def _hold(self, announcement: Announcement) -> None:
        self._held.append(self._with_clock_judged(announcement))
        if len(self._held) > _MOST_HELD:
            oldest_ordinary = next((n for n, each in enumerate(self._held) if each.event.event_type not in ALARMS), 0)
            self._overflow[self._held.pop(oldest_ordinary).event.event_type] += 1

    def _write_held_if_due(self) -> None:
        if time.monotonic() >= self._retry_at:
            with suppress(StoreError):
                self._write(lambda: None)

    def _write(self, change: Callable[[], Result]) -> Result:
        try:
            if self.failure:
                self._recover()
            elif self._held:
                self._write_held([])
            return change()
        except StoreError as error:
            self._fail(error)
            raise

    def _write_held(self, more: list[Announcement]) -> None:
        batch = [*self._held, *more]
        logged = self._events.append(*(announcement.event for announcement in batch))
        self._held, self.failure = [], None
        for announcement, event in zip(batch, logged, strict=True):
            announcement.event = event
            self._announce(announcement)

    def _recover(self) -> None:
        with self._events.database.write_lock(patience_s=0):  # or each waiting job would wait in turn
            self._events.check_writable()
            self._retract_if_due()
            endings = [self.new(EventType.LOG_RESTORED)]
            if self._overflow:
                alarms = {str(kind): count for kind, count in self._overflow.items() if kind in ALARMS}
                detail = describe_loss(self._overflow.total(), alarms)
                endings.append(self.new(EventType.EVENTS_DROPPED, reason="log_failed", detail=detail))
            self._write_held([self._with_clock_judged(Announcement(event, time.monotonic())) for event in endings])
        self._overflow.clear()
        self._retry_at = -math.inf

    def _fail(self, error: StoreError) -> None:
        self._retry_at = time.monotonic() + _RETRY_S
        if self.failure is None:
            self.failure = error
            log.error("cannot write the log, so no face opens the door: %s", error)
            self.report(EventType.LOG_FAILED, reason=error.cause, detail=str(error))

    def _record_unless(
        self, announcement: Announcement, objection: Callable[[], Denial | None], act: Callable[[Announcement], None]
    ) -> Denial | None:
        try:
            reason = self._write(partial(self._append_unless, self._with_clock_judged(announcement), objection))
        except StoreError:
            return Denial.LOG_FAILED
        if reason is None:
            act(announcement)
            self._announce(announcement)
        return reason

    def _append_unless(self, announcement: Announcement, objection: Callable[[], Denial | None]) -> Denial | None:
        with self._events.database.transaction():
            if reason := objection():
                return reason
            (announcement.event,) = self._events.append(announcement.event)
        reason = objection()
        self._must_retract = reason is not None
        self._retract_if_due()
        return reason

    def _retract_if_due(self) -> None:
        if self._must_retract:
            self._events.retract_last()
            self._must_retract = False

    def _with_clock_judged(self, announcement: Announcement) -> Announcement:
        announcement.event = replace(announcement.event, clock_ok=self._clock.condition() == "ok")
        return announcement

    def _announce(self, announcement: Announcement) -> None:
        self._announcements.add(announcement)
        event = announcement.event
        # No name: the system's journal is beyond the reach of `people remove`.
        log.info("event %d: %s%s", event.seq, event.event_type, f" ({event.reason})" if event.reason else "")
