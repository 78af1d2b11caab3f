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

from edge.access.events import FRESH_S, Event
from edge.devices.mqtt import Accepted, Broker, Connection, Ended, Notice, Receipt
from edge.store.database import StoreError
from edge.store.event_log import EventLog

_BATCH = 100
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 4.0
_REFUSAL_PAUSE_S = 5.0
_STATUS_INTERVAL_S = 10.0
_TICK_S = 0.5
_GREETING_WAIT_S = 1.2
_MOST_RECENT = 1000

log = logging.getLogger(__name__)


@dataclass
class _Stream:
    """A topic that gets every one of its events, in order, one acknowledged batch after another."""

    topic: str
    awaited: set[int] = field(default_factory=set)  # message ids
    last_seq: int = 0
    refused: bool = False
    resume_at: float = 0.0


@dataclass
class _Recent:
    event: Event
    logged_at: float
    announced: bool = False


class Delivery:
    def __init__(self, events: EventLog, broker: Broker, device: str, status: Callable[[], str]) -> None:
        self._events, self._broker, self._device, self._status = events, broker, device, status
        self._recent: deque[_Recent] = deque(maxlen=_MOST_RECENT)
        self._known_seq = events.last_seq  # a later one is on disk, but yet to be announced
        self._inbox: queue.SimpleQueue[Notice | None] = queue.SimpleQueue()  # None only wakes the thread
        self._finishing, self._abandoned = threading.Event(), threading.Event()
        self._progress_at = self._status_due = 0.0
        self._complaint: str | None = None
        self._knows_version_5 = False
        self._thread = threading.Thread(target=self._run, name="delivery", daemon=True)
        self._thread.start()

    def announce(self, event: Event) -> None:
        """Call once the event is in the log."""
        self._recent.append(_Recent(event, time.monotonic()))
        self._known_seq = event.seq
        self._inbox.put(None)

    def refresh_status(self) -> None:
        self._status_due = 0.0
        self._inbox.put(None)

    def finish(self, patience_s: float, longest_s: float = math.inf) -> None:
        """Deliver what is left, unless the broker takes nothing for `patience_s`."""
        self._progress_at = started = time.monotonic()
        self._finishing.set()
        self._inbox.put(None)
        while self._thread.is_alive() and time.monotonic() < min(self._progress_at + patience_s, started + longest_s):
            self._thread.join(0.05)
        self._abandoned.set()
        self._inbox.put(None)
        self._thread.join(patience_s)
        if backlog := self._events.backlog("log"):
            log.warning("%d events wait in the log, to be delivered by the next run", backlog)

    def _run(self) -> None:
        version_5, pause_s = True, _FIRST_PAUSE_S
        while True:
            inbox = self._inbox = queue.SimpleQueue()  # so that no notice of an old connection is read
            started = time.monotonic()
            try:
                with closing(Connection(self._broker, self._device, version_5, inbox.put)) as connection:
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
                    connection.publish("availability", "online", qos=1, retain=True)
                    log.info("connected to the broker %s:%d", self._broker.host, self._broker.port)
                    self._complaint, self._knows_version_5 = None, version_5
                case Receipt():
                    for stream in (history, alarms):
                        if notice.message_id in stream.awaited:
                            heard_at = time.monotonic()
                            self._take_receipt(stream, notice)
            if not accepted and time.monotonic() > give_up_at:
                return Ended("it does not answer", wrong_version=True)
            if accepted and self._send(connection, history, alarms, heard_at) and finishing:
                connection.publish("status", self._status(), qos=0, retain=True)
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
        fresh = self._recent.copy()
        unannounced = [recent for recent in fresh if not recent.announced]
        for recent in unannounced:
            if recent.logged_at <= heard_at:
                expiry_s = max(int(recent.logged_at + FRESH_S - now), 1)
                connection.publish("event", recent.event.to_json(), qos=0, expiry_s=expiry_s)
                recent.announced = True
            else:
                history.resume_at, cleared_seq = 0.0, min(cleared_seq, recent.event.seq - 1)
        if now - heard_at < _TICK_S:
            fresh_ids = {recent.event.id for recent in fresh}
            self._send_batch(
                connection, alarms, cleared_seq, lambda event: event.to_json(late=event.id not in fresh_ids)
            )
        self._send_batch(connection, history, self._known_seq, Event.to_json)
        if now >= self._status_due:
            self._status_due = now + _STATUS_INTERVAL_S
            connection.publish("status", self._status(), qos=0, retain=True)
        return not any(stream.awaited or stream.refused for stream in (history, alarms))

    def _send_batch(
        self, connection: Connection, stream: _Stream, up_to_seq: int, payload: Callable[[Event], str]
    ) -> None:
        if stream.awaited or time.monotonic() < stream.resume_at:
            return
        size = 1 if stream.refused else _BATCH
        stream.refused = False
        for event in self._events.undelivered(stream.topic, size, alarms_only=stream.topic == "alarm"):
            if event.seq <= up_to_seq:
                stream.awaited.add(connection.publish(stream.topic, payload(event), qos=1))
                stream.last_seq = event.seq

    def _take_receipt(self, stream: _Stream, receipt: Receipt) -> None:
        stream.awaited.remove(receipt.message_id)
        if receipt.refusal:
            stream.refused, stream.resume_at = True, time.monotonic() + _REFUSAL_PAUSE_S
            self._complain(f"the broker refuses the topic `{stream.topic}` ({receipt.refusal}); check its ACL")
        elif not stream.awaited and not stream.refused:
            self._events.mark_delivered(stream.topic, stream.last_seq)
            self._progress_at = time.monotonic()

    def _complain(self, message: str) -> None:
        if message != self._complaint:
            log.warning("%s; events are kept in the log", message)
        self._complaint = message
