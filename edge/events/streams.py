"""The topics that get every one of their events: in order, and one acknowledged batch after another."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from edge.access.events import Event, EventType
from edge.devices.mqtt import Receipt
from edge.events.recorder import Recorder
from edge.store.errors import StoreError
from edge.store.event_log import EventLog

_BATCH = 100
_REFUSAL_PAUSE_S = 5.0


class Stream:
    """How far the topic `log` or `alarm` has been delivered, and what is on its way."""

    def __init__(self, topic: str, events: EventLog, recorder: Recorder) -> None:
        self.topic, self._events, self._recorder = topic, events, recorder
        self._delivered_seq: int | None = None  # until the log has been read
        self._sent_seq = self._damaged_seq = 0
        self._awaited: set[int] = set()  # message ids
        self._is_refused = False
        self._resume_at = 0.0

    @property
    def is_done(self) -> bool:
        return not (self._awaited or self._is_refused)

    def start_over(self) -> None:
        """For a new connection, which sends again whatever the last one had no receipt for."""
        self._awaited.clear()
        self._is_refused = False
        self.resume()

    def resume(self) -> None:
        """Ends the pause after a refusal."""
        self._resume_at = 0.0

    def send(self, up_to_seq: int, publish: Callable[[Event], int]) -> None:
        """Sends the next batch, if the last is acknowledged. `publish` returns a message id."""
        if self._awaited or time.monotonic() < self._resume_at:
            return
        with suppress(StoreError):  # the recorder reports a log that cannot be read
            if self._delivered_seq is None:
                self._delivered_seq = self._events.delivered(self.topic)
            size = 1 if self._is_refused else _BATCH
            page = self._events.page_after(self._delivered_seq, size, alarms_only=self.topic == "alarm")
            due = {seq: event for seq, event in page.items() if seq <= up_to_seq}
            self._is_refused = False
            self._awaited = {publish(event) for event in due.values() if event}
            self._report_damage([seq for seq, event in due.items() if event is None])
            if due:
                self._sent_seq = max(due)
                self._advance_if_acknowledged()

    def take(self, receipt: Receipt) -> bool:
        """Returns whether the receipt is for a message of this stream."""
        if receipt.message_id not in self._awaited:
            return False
        self._awaited.remove(receipt.message_id)
        if receipt.refusal:
            self._is_refused = True
            self._resume_at = time.monotonic() + _REFUSAL_PAUSE_S
        self._advance_if_acknowledged()
        return True

    def _advance_if_acknowledged(self) -> None:
        if self.is_done:
            self._delivered_seq = self._sent_seq
            # Not waited for. If it cannot be written, the next run repeats these events.
            self._recorder.write(partial(self._events.mark_delivered, self.topic, self._sent_seq))

    def _report_damage(self, seqs: list[int]) -> None:
        new = [seq for seq in seqs if seq > self._damaged_seq]
        if new and self.topic == "log":  # which has the alarms too
            self._damaged_seq = new[-1]
            detail = f"cannot be read, and passed over: seq {', '.join(map(str, new))}"
            self._recorder.report(EventType.DATA_DAMAGED, reason="event", detail=detail)
