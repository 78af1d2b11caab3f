"""Admits the signed commands that arrive over MQTT: each only once, in time, and at a bounded rate."""

import threading
import time
from collections.abc import Mapping
from functools import partial

from edge.access import commands
from edge.access.allowance import Allowance
from edge.access.commands import Command, Reading, Rejection, Role, read_command
from edge.access.rules import Denial
from edge.events.recorder import Recorder
from edge.remote.command_actions import LOG_PATIENCE_S, CommandActions
from edge.remote.replies import Replies
from edge.site.clock import Clock
from edge.site.job_queue import JobQueue
from edge.store.command_ids import CommandIds
from edge.store.errors import StoreError

_PER_MINUTE = {Role.CLAIM: 120, Role.ADMIN: 1200}


class CommandHandler:
    """Checks each message on the network's thread, and has it obeyed on a thread of its own."""

    def __init__(
        self,
        keys: Mapping[Role, bytes],
        topic: str,
        ids: CommandIds,
        clock: Clock,
        recorder: Recorder,
        actions: CommandActions,
        replies: Replies,
    ) -> None:
        self._keys, self._topic, self._ids, self._clock = keys, topic, ids, clock
        self._recorder, self._actions, self._replies = recorder, actions, replies
        self._jobs = JobQueue()
        self._rates = {role: Allowance(count, 60) for role, count in _PER_MINUTE.items()}

    def receive(self, message: bytes, retained: bool) -> None:
        reading = read_command(self._keys, self._topic, message, retained, time.time())
        if reading.rejection or reading.command is None or self._jobs.is_full:
            self._replies.refuse(reading, reading.rejection or Rejection.BUSY, reading.detail)
        else:
            self._jobs.submit(partial(self._handle, reading, reading.command, time.monotonic()))

    def run(self, finished: threading.Event) -> None:
        self._jobs.run(finished)

    def _handle(self, reading: Reading, command: Command, received_at: float) -> None:
        if reason := self._objection(command):
            self._replies.refuse(reading, reason)
        else:
            self._rates[command.role].count(time.monotonic())
            self._actions.obey(reading, command, received_at)

    def _objection(self, command: Command) -> str | None:
        if self._rates[command.role].is_spent(time.monotonic()):
            return Rejection.BUSY
        if command.deadline <= time.time():  # it may have waited behind others
            return Rejection.LATE
        if not _is_harmless(command) and self._clock.condition() == "behind":
            return Denial.CLOCK_UNTRUSTED
        use_id = partial(self._ids.use, command.role, command.id, command.deadline, time.time())
        try:
            is_new = self._recorder.write(use_id).result(LOG_PATIENCE_S)
        except (StoreError, TimeoutError):
            return None if _is_harmless(command) else Denial.LOG_FAILED
        return None if is_new else Rejection.REPLAYED


def _is_harmless(command: Command) -> bool:
    """Whether it may be obeyed even if it cannot be told from a replay."""
    return isinstance(command, commands.Status) or (isinstance(command, commands.LockDown) and command.active)
