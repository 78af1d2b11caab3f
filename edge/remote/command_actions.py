"""What each signed command does, once it has been admitted."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from edge.access import commands
from edge.access.commands import Command, Reading, Rejection
from edge.access.events import EventType
from edge.access.people import clean_name
from edge.access.rules import Denial
from edge.door.decisions import Grant
from edge.door.driver import DoorDriver
from edge.door.grants import Grants
from edge.door.lock_down import LockDown
from edge.enrolment.at_camera import CameraEnrolment
from edge.enrolment.enrolment import Terms
from edge.errors import LassogateError
from edge.events.recorder import Recorder
from edge.remote.replies import Replies
from edge.site.admin import Admin
from edge.site.job_queue import JobQueue
from edge.store.errors import StoreError
from edge.store.people import People

LOG_PATIENCE_S = 3.0  # by then, a grant that is still waiting for the log is too stale to be made
_BY = "signed command"
_NOT_CONFIGURED, _FAILED = "not_configured", "failed"


@dataclass(frozen=True, slots=True)
class DoorActions:
    """What commands may do at the door."""

    grants: Grants
    lock_down: LockDown
    card_taker: DoorDriver | None  # None unless the door asks for cards


class CommandActions:
    """Obeys a command, and answers it. One that writes to the store is queued, so that no unlock waits behind it."""

    def __init__(
        self,
        people: People,
        admin_named: Callable[[str], Admin],
        door: DoorActions | None,
        enrolment: CameraEnrolment,
        status: Callable[[], str],
        recorder: Recorder,
        replies: Replies,
        store_jobs: JobQueue,
    ) -> None:
        self._people, self._admin, self._door, self._enrolment = people, admin_named(_BY), door, enrolment
        self._status, self._recorder, self._replies, self._store_jobs = status, recorder, replies, store_jobs

    def obey(self, reading: Reading, command: Command, received_at: float) -> None:
        with self._refusing_on_error(reading):
            match command:
                case commands.Claim() if self._door and self._door.card_taker:
                    self._door.card_taker.present_card(command.card, "mqtt")
                    self._replies.confirm(reading)  # it does not tell whether the card is known
                case commands.Unlock() if self._door:
                    self._unlock(self._door.grants, reading, command, received_at)
                case commands.LockDown() if self._door:
                    change = self._door.lock_down.begin if command.active else self._door.lock_down.lift
                    change(command.id)
                    self._replies.confirm(reading)
                case commands.Remove() if self._store_jobs.is_full:
                    self._replies.refuse(reading, Rejection.BUSY)
                case commands.Remove():
                    self._store_jobs.submit(partial(self._remove, reading, command))
                case commands.Enrol():
                    done = partial(self._enrolled, reading, command)
                    self._enrolment.request(clean_name(command.name), Terms(command.allow), _BY, done)
                case commands.Status():
                    self._replies.confirm(reading, status=json.loads(self._status()))
                case _:
                    self._replies.refuse(reading, _NOT_CONFIGURED)

    def _unlock(self, grants: Grants, reading: Reading, command: commands.Unlock, received_at: float) -> None:
        try:
            reason = grants.grant(Grant(command_id=command.id), received_at).result(LOG_PATIENCE_S)
        except TimeoutError:
            reason = Denial.TOO_LATE
        if reason:
            self._replies.refuse(reading, reason)
        else:
            self._replies.confirm(reading)

    def _remove(self, reading: Reading, command: commands.Remove) -> None:
        with self._refusing_on_error(reading):
            person = self._people.require(clean_name(command.name))
            self._admin.remove(person)
            self._recorder.report(EventType.REMOVED, person_id=person.id, command_id=command.id)
            self._replies.confirm(reading)

    def _enrolled(self, reading: Reading, command: commands.Enrol, added: int, obstacle: str | None) -> None:
        with self._refusing_on_error(reading):
            if obstacle:
                raise LassogateError(obstacle)
            person = self._people.require(clean_name(command.name))
            self._recorder.report(EventType.ENROLLED, name=person.name, person_id=person.id, command_id=command.id)
            self._replies.confirm(reading, added=added)

    @contextmanager
    def _refusing_on_error(self, reading: Reading) -> Iterator[None]:
        try:
            yield
        except StoreError as error:
            self._replies.refuse(reading, Denial.STORE_FAILED, str(error))
        except LassogateError as error:
            self._replies.refuse(reading, _FAILED, str(error))
