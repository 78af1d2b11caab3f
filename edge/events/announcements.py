"""The latest events, in memory, on their way from the recorder to the broker and the live view."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from edge.access.events import ALARMS, Event, EventType

_MOST_KEPT = 1000
_OVERDUE_S = 1.0  # an alarm that is still not in the log by then goes out without its `seq`
_CHANGING_STATUS = {
    EventType.CAMERA_LOST,
    EventType.CAMERA_COVERED,
    EventType.CAMERA_RESTORED,
    EventType.LOG_FAILED,
    EventType.LOG_RESTORED,
}


@dataclass(slots=True)
class Announcement:
    """An event, with what decides whether it is still news. Times are monotonic."""

    event: Event
    happened_at: float  # its freshness counts from here
    log_only: bool = False
    unlock: bytes | None = None  # the order for a door controller that goes with it
    logged_at: float = 0.0
    is_sent: bool = False


class Announcements:
    """What the recorder has to tell the other threads. Nothing here waits."""

    def __init__(self, last_seq: int, wake: threading.Event) -> None:
        """`wake` is set whenever there is something to send."""
        self.last_seq = last_seq  # a later event may be on disk, but nobody may be told of it yet
        self.status_changed = threading.Event()
        self._wake = wake
        self._logged: deque[Announcement] = deque(maxlen=_MOST_KEPT)
        self._expected_alarms: deque[Announcement] = deque(maxlen=_MOST_KEPT)

    def expect(self, announcement: Announcement) -> None:
        """Call before the event is written, so that an alarm gets out even if the write never returns."""
        if announcement.event.event_type in ALARMS:
            self._expected_alarms.append(announcement)
        self._note(announcement.event)

    def add(self, announcement: Announcement) -> None:
        """Call once the event is in the log."""
        announcement.logged_at = time.monotonic()
        self._logged.append(announcement)
        self.last_seq = announcement.event.seq or 0
        self._note(announcement.event)
        self._wake.set()

    def recent(self, within_s: float) -> list[Announcement]:
        """The logged events that happened this recently, newest first."""
        since = time.monotonic() - within_s
        logged = takewhile(lambda each: each.logged_at >= since, reversed(self._logged.copy()))
        return [each for each in logged if each.happened_at >= since]

    def take_overdue_alarms(self) -> Iterator[Announcement]:
        """The alarms that the log has not taken in time, each once."""
        while self._expected_alarms and time.monotonic() - self._expected_alarms[0].happened_at > _OVERDUE_S:
            alarm = self._expected_alarms.popleft()
            if alarm.event.seq is None:
                yield alarm

    def _note(self, event: Event) -> None:
        if event.event_type in _CHANGING_STATUS:
            self.status_changed.set()
