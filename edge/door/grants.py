"""Grants and denials: the rules, the log, and then the outputs. Nothing else releases the lock for an entry."""

import json
import logging
import time
from dataclasses import asdict
from functools import partial
from typing import Any

from edge.access.allowance import Allowance
from edge.access.door import DoorState
from edge.access.events import EventType
from edge.access.rules import Denial
from edge.access.signing import signed
from edge.config.door import DoorConfig
from edge.door.control import DoorControl
from edge.events.delivery import UNLOCK_LIFE_S, Announcement
from edge.events.reporter import Reporter
from edge.events.transient import TransientMessages
from edge.events.worker import JobQueue
from edge.site.clock import denial_now
from edge.site.state import State

_STALEST_EVIDENCE_S = 2.0
_REFUSALS, _REFUSALS_WINDOW_S = 5, 120.0

log = logging.getLogger(__name__)


class Grants:
    def __init__(
        self,
        state: State,
        config: DoorConfig,
        reporter: Reporter,
        outbox: TransientMessages,
        errands: JobQueue,
        unlock_key: bytes | None,
        drive_outputs: bool,
    ) -> None:
        self._state, self._config, self._reporter, self._outbox, self._errands = (
            state,
            config,
            reporter,
            outbox,
            errands,
        )
        self._unlock_key, self._drive_outputs = unlock_key, drive_outputs
        self._refusals, self._refusal_alarms = (
            Allowance(_REFUSALS, _REFUSALS_WINDOW_S),
            Allowance(1, _REFUSALS_WINDOW_S),
        )
        self._unsaved_lock_down = False
        self._was_locked_down = self.is_locked_down
        self.control = DoorControl(config, drive_outputs, self._door_changed)
        self.control.lock_down(self._was_locked_down)

    @property
    def is_locked_down(self) -> bool:
        return self._unsaved_lock_down or self._state.locked_down

    def lock_down(self, active: bool, command_id: str) -> None:
        """It begins even if it cannot be saved, and ends only if that can."""
        self._unsaved_lock_down |= active
        self.follow_lock_down(command_id)
        self._state.locked_down = active
        self._unsaved_lock_down = False
        self.follow_lock_down(command_id)

    def follow_lock_down(self, command_id: str | None = None) -> None:
        """Call now and then, since another process can change it."""
        if (active := self.is_locked_down) != self._was_locked_down:
            self._was_locked_down = active
            self.control.lock_down(active)
            self._reporter.report(
                EventType.LOCKED_DOWN if active else EventType.LOCK_DOWN_LIFTED, command_id=command_id
            )

    def denial_for(self, person_id: str | None) -> Denial | None:
        """None stands for the holder of the admin key."""
        if person_id:
            person = self._state.people.by_id(person_id)
            if reason := denial_now(self._state, person) if person else Denial.NOT_RECOGNISED:
                return reason
        return Denial.LOCKED_DOWN if self.is_locked_down else None

    def grant(self, seen_at: float, person_id: str | None = None, **fields: Any) -> Denial | None:
        """Returns why not, for the caller to pass to `deny`. `seen_at` is when the evidence arrived."""
        if reason := self.denial_for(person_id):
            return reason
        if time.monotonic() - seen_at > _STALEST_EVIDENCE_S:
            return Denial.TOO_LATE
        event = self._reporter.new(EventType.GRANTED, **self._who(person_id), **fields)
        announcement = Announcement(event, seen_at, log_only=not self._drive_outputs)
        if self._unlock_key and self._drive_outputs:
            announcement.unlock = self._unlock_order(self._unlock_key, event.id, seen_at)
        if not self._reporter.record_or_drop(announcement):
            return Denial.LOG_FAILED
        if time.monotonic() - seen_at > UNLOCK_LIFE_S:
            log.warning("the log was so slow to write that the door stays shut")
        elif self._drive_outputs:
            self.control.admit()
        return None

    def deny(self, reason: Denial, person_id: str | None = None, **fields: Any) -> None:
        live = False if reason in (Denial.NOT_LIVE, Denial.CHALLENGE_FAILED) else None
        self._reporter.report(EventType.DENIED, reason=reason, live=live, **self._who(person_id), **fields)
        self._refusals.count(now := time.monotonic())
        if self._refusals.is_spent(now) and self._refusal_alarms.take(now):
            self._reporter.report(EventType.REPEATED_REFUSALS, reason=reason)

    def _who(self, person_id: str | None) -> dict[str, Any]:
        person = self._state.people.by_id(person_id) if person_id else None
        return {"name": person.name, "person_id": person.id} if person else {}

    def _unlock_order(self, key: bytes, event_id: str, seen_at: float) -> bytes:
        deadline = round(time.time() + seen_at + UNLOCK_LIFE_S - time.monotonic(), 3)
        body = json.dumps({"id": event_id, "deadline": deadline, "pulse_s": self._config.pulse_s})
        return signed(key, self._outbox.topic("door/unlock"), body.encode())

    def _door_changed(self, events: list[EventType], state: DoorState, now: float) -> None:
        self._outbox.retain(self._outbox.topic("door/state"), json.dumps(asdict(state)))
        for event_type in events:
            self._errands.submit(partial(self._reporter.report, event_type, now))
