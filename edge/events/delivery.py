"""Carries events from the log to the broker, on a thread of its own, across outages and restarts."""

import logging
import math
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field

from edge.access.events import FRESH_S, Event, EventType
from edge.devices.mqtt import Accepted, Broker, Connection, Ended, Notice, Receipt
from edge.events.transient import TransientMessages
from edge.store.database import StoreError
from edge.store.event_log import EventLog

UNLOCK_LIFE_S = 3.0
_BATCH = 100
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 4.0
_REFUSAL_PAUSE_S = 5.0
_STATUS_INTERVAL_S = 10.0
_TICK_S = 0.5
_GREETING_WAIT_S = 1.2
_MOST_RECENT = 1000
_CHANGING_STATUS = {EventType.CAMERA_LOST, EventType.CAMERA_COVERED, EventType.CAMERA_RESTORED, EventType.LOG_RESTORED}

log = logging.getLogger(__name__)


@dataclass
class _Stream:
    """A topic that gets every one of its events, in order, one acknowledged batch after another."""

    topic: str
    awaited: set[int] = field(default_factory=set)  # message ids
    last_seq: int = 0
    refused: bool = False
    resume_at: float = 0.0


@dataclass(slots=True)
class Announcement:
    event: Event
    happened_at: float  # monotonic; its freshness counts from here
    log_only: bool = False
    unlock: bytes | None = None  # the order for a door controller that goes with it
    logged_at: float = 0.0
    is_sent: bool = False


class Delivery:
    def __init__(
        self, events: EventLog, broker: Broker, device: str, status: Callable[[], str], outbox: TransientMessages
    ) -> None:
        self._events, self._broker, self._device, self._status, self._outbox = events, broker, device, status, outbox
        self._recent: deque[Announcement] = deque(maxlen=_MOST_RECENT)
        self._unlogged: deque[Announcement] = deque(maxlen=_MOST_RECENT)
        self._known_seq = events.last_seq  # a later one is on disk, but yet to be announced
        self._delivered = {topic: events.delivered(topic) for topic in ("log", "alarm")}
        self._inbox: queue.SimpleQueue[Notice | None] = queue.SimpleQueue()  # None only wakes the thread
        self._finishing, self._abandoned = threading.Event(), threading.Event()
        self._progress_at = self._status_due = self._accepted_at = 0.0
        self.complaint: str | None = None
        self._knows_version_5 = False
        outbox.wake = self._wake
        self._thread = threading.Thread(target=self._run, name="delivery", daemon=True)
        self._thread.start()

    def announce(self, announcement: Announcement) -> None:
        """Call once its event is in the log."""
        announcement.logged_at = time.monotonic()
        self._recent.append(announcement)
        self._known_seq = announcement.event.seq or 0
        if announcement.event.event_type in _CHANGING_STATUS:
            self._status_due = 0.0
        self._wake()

    def raise_unlogged(self, alarm: Announcement) -> None:
        self._unlogged.append(alarm)
        self._status_due = 0.0
        self._wake()

    def finish(self, patience_s: float, longest_s: float = math.inf) -> None:
        """Deliver what is left, unless the broker takes nothing for `patience_s`."""
        self._progress_at = started = time.monotonic()
        self._finishing.set()
        self._wake()
        while self._thread.is_alive() and time.monotonic() < min(self._progress_at + patience_s, started + longest_s):
            self._thread.join(0.05)
        self._abandoned.set()
        self._wake()
        self._thread.join(patience_s)
        if backlog := self._events.backlog("log"):
            log.warning("%d events wait in the log, to be delivered by the next run", backlog)

    def _wake(self) -> None:
        if self._inbox.empty():  # nothing reads it while the broker is away
            self._inbox.put(None)

    def _run(self) -> None:
        version_5, pause_s = True, _FIRST_PAUSE_S
        while True:
            inbox = self._inbox = queue.SimpleQueue()  # so that no notice of an old connection is read
            started = time.monotonic()
            try:
                connection = Connection(self._broker, self._device, version_5, inbox.put, self._outbox.listeners)
                with closing(connection):
                    ended = self._serve(connection, version_5)
            except (OSError, RuntimeError, StoreError) as error:
                ended = Ended(str(error), wrong_version=False)
            if ended is None:
                return
            # Each round starts with version 5 again, in case the hang-up had another cause.
            version_5 = not (version_5 and ended.wrong_version)
            if not version_5:
                continue
            self._complain(f"no connection to the broker {self._broker.host}:{self._broker.port} ({ended.cause})")
            lasted = time.monotonic() - started > _LONGEST_PAUSE_S
            pause_s = _FIRST_PAUSE_S if lasted else min(2 * pause_s, _LONGEST_PAUSE_S)
            if self._abandoned.wait(pause_s):
                return

    def _serve(self, connection: Connection, version_5: bool) -> Ended | None:
        """Until the connection ends, or (None) the daemon does."""
        history, alarms = _Stream("log"), _Stream("alarm")
        accepted, heard_at = False, -math.inf
        # amqtt answers version 5 with silence. From a broker that has spoken it before, silence is an outage.
        give_up_at = time.monotonic() + _GREETING_WAIT_S if version_5 and not self._knows_version_5 else math.inf
        while not self._abandoned.is_set():
            finishing = self._finishing.is_set()  # read first: no event is logged after it is set
            notice = None
            with suppress(queue.Empty):
                notice = self._inbox.get(timeout=_TICK_S)
            match notice:
                case Ended():
                    return notice
                case Accepted():
                    accepted, heard_at, self._status_due = True, time.monotonic(), 0.0
                    self._accepted_at = heard_at
                    self._outbox.repeat_retained()
                    connection.publish(self._outbox.topic("availability"), "online", qos=1, retain=True)
                    log.info("connected to the broker %s:%d", self._broker.host, self._broker.port)
                    self.complaint, self._knows_version_5 = None, version_5
                case Receipt():
                    for stream in (history, alarms):
                        if notice.message_id in stream.awaited:
                            heard_at = time.monotonic()
                            self._take_receipt(stream, notice)
            if not accepted and time.monotonic() > give_up_at:
                return Ended("it does not answer", wrong_version=True)
            if accepted and self._send(connection, history, alarms, heard_at) and finishing:
                connection.publish(self._outbox.topic("status"), self._status(), qos=0, retain=True)
                break
        return None

    def _send(self, connection: Connection, history: _Stream, alarms: _Stream, heard_at: float) -> bool:
        """Send what can go now. True if nothing is left.

        What is written to a frozen broker arrives when it thaws, looking fresh. So whatever claims to be
        fresh waits for a sign of life, which is at the latest the receipt for its own copy on `log`.
        """
        now, cleared_seq = time.monotonic(), self._known_seq
        while self._recent and now - self._recent[0].logged_at > FRESH_S:
            self._recent.popleft()
        fresh = [recent for recent in self._recent.copy() if now - recent.happened_at <= FRESH_S]
        for recent in fresh:
            if recent.logged_at > heard_at:
                history.resume_at, cleared_seq = 0.0, min(cleared_seq, (recent.event.seq or 0) - 1)
            elif not (recent.is_sent or recent.log_only):
                self._send_live(connection, recent)
        while self._unlogged:
            alarm = self._unlogged.popleft()
            late = now - alarm.happened_at > FRESH_S
            connection.publish(self._outbox.topic("alarm"), alarm.event.to_json(late=late), qos=1)
        self._outbox.send(connection)
        if now - heard_at < _TICK_S:
            fresh_ids = {recent.event.id for recent in fresh}
            self._send_batch(
                connection, alarms, cleared_seq, lambda event: event.to_json(late=event.id not in fresh_ids)
            )
        self._send_batch(connection, history, self._known_seq, Event.to_json)
        if now >= self._status_due:
            self._status_due = now + _STATUS_INTERVAL_S
            connection.publish(self._outbox.topic("status"), self._status(), qos=0, retain=True)
        return not any(stream.awaited or stream.refused for stream in (history, alarms))

    def _send_live(self, connection: Connection, recent: Announcement) -> None:
        recent.is_sent, age_s = True, time.monotonic() - recent.happened_at
        if recent.unlock and age_s < UNLOCK_LIFE_S and recent.logged_at >= self._accepted_at:  # else it has waited
            expiry_s = math.ceil(UNLOCK_LIFE_S - age_s)
            connection.publish(self._outbox.topic("door/unlock"), recent.unlock, qos=0, expiry_s=expiry_s)
        if age_s <= FRESH_S:
            expiry_s = max(int(FRESH_S - age_s), 1)
            connection.publish(self._outbox.topic("event"), recent.event.to_json(), qos=0, expiry_s=expiry_s)

    def _send_batch(
        self, connection: Connection, stream: _Stream, up_to_seq: int, payload: Callable[[Event], str]
    ) -> None:
        if stream.awaited or time.monotonic() < stream.resume_at:
            return
        size = 1 if stream.refused else _BATCH
        stream.refused = False
        for event in self._events.after(self._delivered[stream.topic], size, alarms_only=stream.topic == "alarm"):
            if event.seq and event.seq <= up_to_seq:
                stream.awaited.add(connection.publish(self._outbox.topic(stream.topic), payload(event), qos=1))
                stream.last_seq = event.seq

    def _take_receipt(self, stream: _Stream, receipt: Receipt) -> None:
        stream.awaited.remove(receipt.message_id)
        if receipt.refusal:
            stream.refused, stream.resume_at = True, time.monotonic() + _REFUSAL_PAUSE_S
            self._complain(f"the broker refuses the topic `{stream.topic}` ({receipt.refusal}); check its ACL")
        elif not stream.awaited and not stream.refused:
            self._delivered[stream.topic], self._progress_at = stream.last_seq, time.monotonic()
            if self.complaint and f"`{stream.topic}`" in self.complaint:
                self.complaint = None
            with suppress(StoreError):  # on a full disk, the next run repeats these
                self._events.mark_delivered(stream.topic, stream.last_seq)

    def _complain(self, message: str) -> None:
        if message != self.complaint:
            log.warning("%s; events are kept in the log", message)
        self.complaint = message
