"""Carries events from the log to the broker, across outages and restarts."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial

from edge.access.events import FRESH_S, Event
from edge.devices.mqtt import Accepted, Broker, Connection, Ended, Listener, Notice, Receipt
from edge.events.announcements import Announcement, Announcements
from edge.events.streams import Stream
from edge.events.transient import TransientMessages

UNLOCK_LIFE_S = 3.0
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 4.0
_STATUS_INTERVAL_S = 10.0
_TICK_S = 0.25
_JUST_HEARD_S = 0.5
_GREETING_WAIT_S = 1.2
_PATIENCE_AT_END_S = 5.0  # with a broker that takes nothing

log = logging.getLogger(__name__)


class Delivery:
    """The daemon's connection to the broker, and the rules for what may be sent when."""

    def __init__(
        self,
        broker: Broker,
        history: Stream,
        alarms: Stream,
        announcements: Announcements,
        messages: TransientMessages,
        listeners: Mapping[str, Listener],
        status: Callable[[], str],
    ) -> None:
        """`listeners` go by whole topic."""
        self._broker, self._listeners, self._status = broker, listeners, status
        self._announcements, self._messages = announcements, messages
        self._history, self._alarms = history, alarms
        self._status_due = self._accepted_at = 0.0
        self._heard_at = -math.inf
        self._give_up_at = math.inf
        self._knows_version_5 = False
        self.complaint: str | None = None

    def run(self, finished: threading.Event) -> None:
        """Once `finished` is set, it delivers what is left, for as long as the broker keeps taking it."""
        version_5, pause_s = True, _FIRST_PAUSE_S
        while not self._has_given_up(finished):
            started = time.monotonic()
            ended = self._connect_and_serve(version_5, finished)
            if ended is None:
                return
            # Each round starts with version 5 again, in case the hang-up had another cause.
            version_5 = not (version_5 and ended.wrong_version)
            if version_5:
                self._complain(f"no connection to the broker {self._broker.host}:{self._broker.port} ({ended.cause})")
                lasted = time.monotonic() - started > _LONGEST_PAUSE_S
                pause_s = _FIRST_PAUSE_S if lasted else min(2 * pause_s, _LONGEST_PAUSE_S)
                if finished.wait(pause_s):
                    time.sleep(_FIRST_PAUSE_S)

    def _has_given_up(self, finished: threading.Event) -> bool:
        if finished.is_set():
            self._give_up_at = min(self._give_up_at, time.monotonic() + _PATIENCE_AT_END_S)
        return time.monotonic() > self._give_up_at

    def _connect_and_serve(self, version_5: bool, finished: threading.Event) -> Ended | None:
        """Until the connection ends, or (None) the daemon does."""
        notices: deque[Notice] = deque()

        def notify(notice: Notice) -> None:
            notices.append(notice)
            self._messages.wake.set()

        try:
            connection = Connection(self._broker, self._messages.device, version_5, notify, self._listeners)
            with closing(connection):
                return self._serve(connection, notices, version_5, finished)
        except (OSError, RuntimeError) as error:
            return Ended(str(error), wrong_version=False)

    def _serve(
        self, connection: Connection, notices: deque[Notice], version_5: bool, finished: threading.Event
    ) -> Ended | None:
        is_accepted = False
        # amqtt answers version 5 with silence. From a broker that has spoken it before, silence is an outage.
        greeting_due = time.monotonic() + _GREETING_WAIT_S if version_5 and not self._knows_version_5 else math.inf
        while not self._has_given_up(finished):
            self._messages.wake.wait(_TICK_S)
            self._messages.wake.clear()
            is_finishing = finished.is_set()  # read before sending, so that the last events are not left behind
            while notices:
                match notices.popleft():
                    case Ended() as ended:
                        return ended
                    case Accepted():
                        is_accepted = True
                        self._knows_version_5 = version_5
                        self._greet(connection)
                    case Receipt() as receipt:
                        self._take(receipt)
            if is_accepted:
                self._send(connection)
                if is_finishing and self._history.is_done and self._alarms.is_done:
                    self._send_status(connection)
                    break
            elif time.monotonic() > greeting_due:
                return Ended("it does not answer", wrong_version=True)
        return None

    def _greet(self, connection: Connection) -> None:
        self._accepted_at = self._heard_at = self._status_due = time.monotonic()
        self._history.start_over()
        self._alarms.start_over()
        self._messages.repeat_retained()
        connection.publish(self._messages.topic("availability"), "online", qos=1, retain=True)
        log.info("connected to the broker %s:%d", self._broker.host, self._broker.port)
        self.complaint = None

    def _take(self, receipt: Receipt) -> None:
        for stream in (self._history, self._alarms):
            if not stream.take(receipt):
                continue
            self._heard_at = time.monotonic()
            if receipt.refusal:
                self._complain(f"the broker refuses the topic `{stream.topic}` ({receipt.refusal}); check its ACL")
            elif stream.is_done:
                self._give_up_at = math.inf
                if self.complaint and f"`{stream.topic}`" in self.complaint:
                    self.complaint = None

    def _send(self, connection: Connection) -> None:
        """Sends what can go now.

        What is written to a frozen broker arrives when it thaws, looking fresh. So whatever claims to be
        fresh waits for a sign of life, which is at the latest the receipt for its own copy on `log`.
        """
        last_seq = cleared_seq = self._announcements.last_seq
        fresh = self._announcements.recent(FRESH_S)[::-1]
        for announcement in fresh:
            if announcement.logged_at > self._heard_at:
                self._history.resume()
                cleared_seq = min(cleared_seq, (announcement.event.seq or 0) - 1)
            elif not (announcement.is_sent or announcement.log_only):
                self._send_live(connection, announcement)
        fresh_ids = {announcement.event.id for announcement in fresh}
        for alarm in self._announcements.take_overdue_alarms():
            self._send_alarm(connection, alarm.event, is_late=time.monotonic() - alarm.happened_at > FRESH_S)
        self._messages.send(connection)
        if time.monotonic() - self._heard_at < _JUST_HEARD_S:
            self._alarms.send(cleared_seq, lambda event: self._send_alarm(connection, event, event.id not in fresh_ids))
        self._history.send(last_seq, partial(self._send_to_log, connection))
        if time.monotonic() >= self._status_due or self._announcements.status_changed.is_set():
            self._send_status(connection)

    def _send_live(self, connection: Connection, announcement: Announcement) -> None:
        announcement.is_sent = True
        age_s = time.monotonic() - announcement.happened_at
        has_waited_for_connection = announcement.logged_at < self._accepted_at
        if announcement.unlock and age_s < UNLOCK_LIFE_S and not has_waited_for_connection:
            expiry_s = math.ceil(UNLOCK_LIFE_S - age_s)
            connection.publish(self._messages.topic("door/unlock"), announcement.unlock, qos=0, expiry_s=expiry_s)
        if age_s <= FRESH_S:
            expiry_s = max(int(FRESH_S - age_s), 1)
            connection.publish(self._messages.topic("event"), announcement.event.to_json(), qos=0, expiry_s=expiry_s)

    def _send_alarm(self, connection: Connection, event: Event, is_late: bool) -> int:
        return connection.publish(self._messages.topic("alarm"), event.to_json(late=is_late), qos=1)

    def _send_to_log(self, connection: Connection, event: Event) -> int:
        return connection.publish(self._messages.topic("log"), event.to_json(), qos=1)

    def _send_status(self, connection: Connection) -> None:
        self._announcements.status_changed.clear()
        self._status_due = time.monotonic() + _STATUS_INTERVAL_S
        connection.publish(self._messages.topic("status"), self._status(), qos=0, retain=True)

    def _complain(self, message: str) -> None:
        if message != self.complaint:
            log.warning("%s; events are kept in the log", message)
        self.complaint = message
