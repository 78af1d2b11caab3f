"""The daemon's slow chores, on a thread of their own: retention, expiry, and erasures that are yet to be finished."""

import logging
import threading
from datetime import datetime, timedelta

from edge.access.events import rfc3339
from edge.errors import LassogateError
from edge.remote.sharing.keys import CONDITION, KEYS
from edge.site.admin import Admin
from edge.site.clock import trusted_now
from edge.site.state import State

_INTERVAL_S = 600.0

log = logging.getLogger(__name__)


class Housekeeping:
    def __init__(self, state: State, has_broker: bool) -> None:
        self._state, self._has_broker = state, has_broker
        self._unfinished: set[str] = set()  # at the last round
        self._rounds = 0

    def run(self, finished: threading.Event) -> None:
        while True:
            try:
                self.do_round()
            except LassogateError as error:
                log.error("%s", error)
            if finished.wait(_INTERVAL_S):
                return

    def do_round(self) -> None:
        """Nothing is dropped by a clock that is in doubt."""
        state = self._state
        if now := trusted_now(state):
            self._drop_old_entries(now)
            self._erase_the_unseen(now)
        self._rounds += 1
        unfinished = state.traces.unfinished()
        if abandoned := unfinished & self._unfinished:  # a newer one may still be under way elsewhere
            for person_id in abandoned:
                state.traces.clear_logs(person_id)
            state.traces.finish(dict.fromkeys(abandoned))
        self._unfinished = unfinished
        state.database.flush_journal(patience_s=0)  # in case a backup was in the way of a removal

    def _drop_old_entries(self, now: datetime) -> None:
        if days := self._state.config.log.max_age_days:
            self._state.events.drop_older(rfc3339(now - timedelta(days)), delivered_only=self._has_broker)
            self._state.changes.drop_older(rfc3339(now - timedelta(days)))

    def _erase_the_unseen(self, now: datetime) -> None:
        state, days = self._state, self._state.config.privacy.erase_unseen_days
        # An owner must first have heard whom the other doors have seen.
        has_heard = not state.database.setting(KEYS) or (
            self._rounds and state.database.setting(CONDITION) == "in_step"
        )
        if days and has_heard and not state.following:
            state.people.start_counting(rfc3339(now))
            unseen = state.people.unseen_since(rfc3339(now - timedelta(days)))
            # Somebody on a watch list is meant to stay away.
            if names := [person.name for person in unseen if not person.watch_lists]:
                log.info("erasing %d who have not been seen for %d days", len(names), days)
                for note in Admin(state, "expiry").erase(*names):
                    log.warning("%s", note)
