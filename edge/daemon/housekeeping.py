"""The daemon's chores in the store and the log. Whatever finds the disk locked or full is tried again later."""

import logging
import threading
import time
from contextlib import suppress
from functools import partial

from edge.access.allowance import Allowance
from edge.access.events import EventType
from edge.daemon.retention import Retention
from edge.events.announcements import Announcements
from edge.events.losses import report_loss
from edge.events.recorder import Recorder
from edge.site.clock import Clock
from edge.site.last_seen import carry_last_seen
from edge.site.scratch import clear_abandoned
from edge.store.errors import StoreError
from edge.store.event_log import EventLog
from edge.store.store import Store

_TICK_S = 1.0
_ROUND_INTERVAL_S = 600.0
_ERASURE_RETRY_S = 60.0
_FACES_PER_ROUND = 2000

log = logging.getLogger(__name__)


class Housekeeping:
    """Quick chores every second, and a slow round every ten minutes."""

    def __init__(
        self,
        store: Store,
        events: EventLog,
        clock: Clock,
        recorder: Recorder,
        announcements: Announcements,
        retention: Retention,
        has_broker: bool,
    ) -> None:
        self._store, self._events, self._clock, self._retention = store, events, clock, retention
        self._recorder, self._announcements, self._has_broker = recorder, announcements, has_broker
        self._rounds = Allowance(1, _ROUND_INTERVAL_S)
        self._erasure_retry_at = 0.0
        self._unfinished_erasures = 0
        self._flushed_revision: int | None = None
        self._checked_face_id = 0
        self._damaged_face_ids: set[int] = set()

    def run(self, finished: threading.Event) -> None:
        while True:
            with suppress(StoreError):
                self._do_quick_chores()
            if self._rounds.take(time.monotonic()):
                try:
                    self._do_round()
                except StoreError as error:
                    log.error("%s", error)
            if finished.wait(_TICK_S):
                break
        self._recorder.flush()
        with suppress(StoreError):
            self._carry_last_seen()

    def _do_quick_chores(self) -> None:
        if self._has_broker:  # without one, the limits drop nothing that anybody waits for
            self._recorder.write(partial(report_loss, self._events, self._recorder))
        clear_abandoned(self._store.folder)
        self._carry_last_seen()
        self._overwrite_the_removed()

    def _do_round(self) -> None:
        """Nothing is dropped by a clock that is in doubt."""
        self._check_faces()
        self._carry_last_seen()  # or somebody who has just been here could expire
        if now := self._clock.trusted_now():
            self._retention.apply(now)

    def _carry_last_seen(self) -> None:
        carry_last_seen(self._events, self._store, self._announcements.last_seq)

    def _overwrite_the_removed(self) -> None:
        """For removals and erasures that came by a shared roster, or that a backup or a kill got in the way of."""
        unfinished, before = self._store.erasures.count_unfinished(), self._unfinished_erasures
        self._unfinished_erasures = unfinished
        has_settled = unfinished == before  # else more are on their way, and one rewrite will do for all
        if unfinished and has_settled and time.monotonic() >= self._erasure_retry_at:
            self._erasure_retry_at = time.monotonic() + _ERASURE_RETRY_S
            if self._store.erasures.finish():
                self._erasure_retry_at = 0.0
        revision = self._store.people.revision
        if revision != self._flushed_revision and self._store.database.flush_journal(patience_s=0):
            self._flushed_revision = revision

    def _check_faces(self) -> None:
        """A damaged face shows in no other way until its vectors have to be made again."""
        checked = self._store.faces.check(self._checked_face_id, _FACES_PER_ROUND)
        self._checked_face_id = max(checked) if len(checked) == _FACES_PER_ROUND else 0
        damaged = [face_id for face_id, is_sound in checked.items() if not is_sound]
        new = [face_id for face_id in damaged if face_id not in self._damaged_face_ids]
        self._damaged_face_ids.update(new)
        for person_id in set(self._store.faces.owners_of(new)):
            if person := self._store.people.by_id(person_id):
                who = {"name": person.name, "person_id": person.id}
                self._recorder.report(EventType.DATA_DAMAGED, reason="face", detail="enrol them again", **who)
