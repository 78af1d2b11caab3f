"""Obeys the signed commands that arrive over MQTT, and answers them."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from edge.access import commands
from edge.access.allowance import Allowance
from edge.access.commands import Command, Reading, Rejection, Role, read_command
from edge.access.events import EventType
from edge.access.people import clean_name
from edge.access.rules import Denial
from edge.access.signing import SIGNATURE_DIGITS, signed
from edge.door.cards import WaitingCards
from edge.door.grants import Grants
from edge.enrolment.at_camera import CameraEnrolment
from edge.enrolment.enrolment import Terms
from edge.errors import LassogateError
from edge.events.reporter import Reporter
from edge.events.transient import TransientMessages
from edge.events.worker import JobQueue
from edge.site.admin import Admin
from edge.site.clock import clock_condition
from edge.site.state import State
from edge.store.command_ids import CommandIds
from edge.store.database import StoreError

_PER_MINUTE = {Role.CLAIM: 120, Role.ADMIN: 1200}
_REFUSALS_LOGGED_PER_MINUTE = 30  # or anybody on the broker could push the log's history out
_MOST_WAITING = 100
_BY = "signed command"
_NOT_CONFIGURED, _FAILED = "not_configured", "failed"


@dataclass(frozen=True, slots=True)
class Abilities:
    """What commands act on."""

    entrance: Grants | None
    claims: WaitingCards | None
    enrolment: CameraEnrolment
    status: Callable[[], str]


class CommandHandler:
    def __init__(
        self,
        state: State,
        keys: dict[Role, bytes],
        abilities: Abilities,
        reporter: Reporter,
        outbox: TransientMessages,
        errands: JobQueue,
    ) -> None:
        self._state, self._keys, self._abilities = state, keys, abilities
        self._reporter, self._outbox, self._errands = reporter, outbox, errands
        self._ids = CommandIds(state.database)
        self._rates = {role: Allowance(count, 60) for role, count in _PER_MINUTE.items()}
        # Apart, so that a flood of unsigned messages hides no refusal of a signed one.
        self._refusals = {role: Allowance(_REFUSALS_LOGGED_PER_MINUTE, 60) for role in (*Role, None)}
        self.refused = 0

    def receive(self, message: bytes, retained: bool) -> None:
        """On the network thread."""
        reading = read_command(self._keys, self._outbox.topic("command"), message, retained, time.time())
        if reading.rejection or self._errands.waiting >= _MOST_WAITING:
            self._refuse(reading, reading.rejection or Rejection.BUSY, reading.detail)
        else:
            self._errands.submit(partial(self._handle, reading, time.monotonic()))

    def _handle(self, reading: Reading, received_at: float) -> None:
        assert reading.command
        try:
            if reason := self._objection(reading.command) or self._obey(reading, reading.command, received_at):
                self._refuse(reading, reason)
        except StoreError:
            self._refuse(reading, Denial.LOG_FAILED)
        except LassogateError as error:
            self._refuse(reading, _FAILED, str(error))

    def _objection(self, command: Command) -> str | None:
        if self._rates[command.role].is_spent(time.monotonic()):
            return Rejection.BUSY
        if command.deadline <= time.time():  # it may have waited for the disk
            return Rejection.LATE
        is_harmless = isinstance(command, commands.Status) or (
            isinstance(command, commands.LockDown) and command.active
        )
        if not is_harmless and clock_condition(self._state) == "behind":
            return Denial.CLOCK_UNTRUSTED
        try:
            if not self._ids.use(command.role, command.id, command.deadline, time.time()):
                return Rejection.REPLAYED
        except StoreError:
            if not is_harmless:
                raise
        self._rates[command.role].take(time.monotonic())
        return None

    def _obey(self, reading: Reading, command: Command, received_at: float) -> str | None:
        """Returns why not."""
        entrance, claims, answer = self._abilities.entrance, self._abilities.claims, {}
        match command:
            case commands.Claim() if claims:
                claims.present(command.card, "mqtt")  # the reply does not tell whether the card is known
            case commands.Unlock() if entrance:
                if reason := entrance.grant(received_at, reason="command", command_id=command.id):
                    return reason
            case commands.LockDown() if entrance:
                entrance.lock_down(command.active, command.id)
            case commands.Remove():
                person = self._state.people.require(clean_name(command.name))
                Admin(self._state, _BY).remove(person)
                self._reporter.report(EventType.REMOVED, person_id=person.id, command_id=command.id)
            case commands.Enrol():
                name = clean_name(command.name)
                done = partial(self._enrolled, reading, name)
                self._abilities.enrolment.request(name, Terms(command.allow), _BY, done)
                return None
            case commands.Status():
                answer = {"status": json.loads(self._abilities.status())}
            case _:
                return _NOT_CONFIGURED
        self._reply(reading, ok=True, **answer)
        return None

    def _enrolled(self, reading: Reading, name: str, added: int, obstacle: str | None) -> None:
        person = self._state.people.by_name(name)
        if obstacle or not (person and reading.command):
            self._refuse(reading, _FAILED, obstacle)
        else:
            self._reporter.report(EventType.ENROLLED, name=name, person_id=person.id, command_id=reading.command.id)
            self._reply(reading, ok=True, added=added)

    def _refuse(self, reading: Reading, reason: str, detail: str | None = None) -> None:
        self.refused += 1
        is_logged = self._refusals[reading.role].take(time.monotonic())
        if is_logged:
            command_id = reading.command.id if reading.command else None
            report = partial(self._reporter.report, EventType.COMMAND_REFUSED, reason=reason, command_id=command_id)
            self._errands.submit(report)
        if is_logged or reading.role:
            self._reply(reading, ok=False, reason=reason, detail=detail)

    def _reply(self, reading: Reading, **fields: Any) -> None:
        topic = self._outbox.topic("reply")
        body = json.dumps({"id": reading.command.id if reading.command else None, **fields}).encode()
        unsigned = b"0" * SIGNATURE_DIGITS + b" " + body
        self._outbox.post(topic, signed(self._keys[reading.role], topic, body) if reading.role else unsigned)
