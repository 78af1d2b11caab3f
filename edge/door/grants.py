"""Grants and denials: the rules, the log, and then the outputs. Nothing else releases the lock for an entry."""

import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import asdict
from functools import partial

from edge.access.allowance import Allowance
from edge.access.events import EventType
from edge.access.rules import Denial
from edge.door.decisions import Grant, Refusal
from edge.door.lock_down import LockDown
from edge.door.outputs import Output
from edge.events.announcements import Announcement
from edge.events.recorder import Recorder
from edge.site.access_rules import AccessRules
from edge.store.errors import StoreError
from edge.store.people import People

_STALEST_EVIDENCE_S = 2.0
_REFUSALS, _REFUSALS_WINDOW_S = 5, 120.0


class Grants:
    """Carries decisions out. None of its methods waits for a write."""

    def __init__(
        self,
        people: People,
        rules: AccessRules,
        lock_down: LockDown,
        recorder: Recorder,
        outputs: Sequence[Output],
    ) -> None:
        """With no outputs, as for a recording, a grant goes to the log alone."""
        self._people, self._rules, self._lock_down = people, rules, lock_down
        self._recorder, self._outputs = recorder, outputs
        self._refusals = Allowance(_REFUSALS, _REFUSALS_WINDOW_S)
        self._refusal_alarms = Allowance(1, _REFUSALS_WINDOW_S)

    def denial_for(self, person_id: str | None) -> Denial | None:
        """Why this person may not enter now, or None if they may. The holder of the admin key has no id."""
        try:
            if person_id:
                person = self._people.by_id(person_id)
                if person is None:
                    return Denial.NOT_RECOGNISED
                if reason := self._rules.denial_for(person):
                    return reason
            return Denial.LOCKED_DOWN if self._lock_down.is_active else None
        except StoreError:
            return Denial.STORE_FAILED

    def grant(self, grant: Grant, seen_at: float) -> Future[Denial | None]:
        """The answer is why it was not carried out. `seen_at` is when the evidence arrived, in monotonic time."""
        event = self._recorder.new(
            EventType.GRANTED,
            name=self._name_of(grant.person_id),
            live=True if grant.cue else None,
            reason="command" if grant.command_id else None,
            **asdict(grant),
        )
        announcement = Announcement(event, seen_at, log_only=not self._outputs)
        return self._recorder.record_unless(announcement, partial(self._objection, grant, seen_at), self._unlock)

    def deny(self, refusal: Refusal) -> None:
        name = self._name_of(refusal.person_id)
        fields = asdict(refusal) | {"name": name, "person_id": refusal.person_id if name else None}
        live = False if refusal.reason in (Denial.NOT_LIVE, Denial.SPOOF, Denial.CHALLENGE_FAILED) else None
        self._recorder.report(EventType.DENIED, live=live, **fields)
        if refusal.reason is Denial.SPOOF:
            self._recorder.report(EventType.SPOOF, live=False, **fields | {"reason": None})
        now = time.monotonic()
        self._refusals.count(now)
        if self._refusals.is_spent(now) and self._refusal_alarms.take(now):
            self._recorder.report(EventType.REPEATED_REFUSALS, reason=refusal.reason)

    def _objection(self, grant: Grant, seen_at: float) -> Denial | None:
        if reason := self.denial_for(grant.person_id):
            return reason
        return Denial.TOO_LATE if time.monotonic() - seen_at > _STALEST_EVIDENCE_S else None

    def _unlock(self, granted: Announcement) -> None:
        for output in self._outputs:
            output.unlock(granted)

    def _name_of(self, person_id: str | None) -> str | None:
        with suppress(StoreError):
            if person := self._people.by_id(person_id or ""):
                return person.name
        return None
