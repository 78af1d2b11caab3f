"""Drops what the configuration says is too old to keep: events, changes, and people who have not been seen."""

import logging
from datetime import datetime, timedelta
from functools import partial

from edge.access.events import rfc3339
from edge.config.settings import Config
from edge.events.recorder import Recorder
from edge.remote.sharing.keys import CONDITION, KEYS
from edge.site.admin import Admin
from edge.store.event_log import EventLog
from edge.store.store import Store

log = logging.getLogger(__name__)


class Retention:
    """Applies `log.max_age_days` and `privacy.erase_unseen_days`."""

    def __init__(
        self, config: Config, store: Store, events: EventLog, recorder: Recorder, admin: Admin, has_broker: bool
    ) -> None:
        self._max_age_days, self._unseen_days = config.log.max_age_days, config.privacy.erase_unseen_days
        self._store, self._events, self._recorder = store, events, recorder
        self._admin, self._has_broker = admin, has_broker
        self._is_first_round = True

    def apply(self, now: datetime) -> None:
        """`now` is from a trusted clock."""
        if self._max_age_days:
            self._drop_entries(rfc3339(now - timedelta(self._max_age_days)))
        if self._unseen_days and self._has_heard_all_doors() and not self._store.following:
            self._store.people.start_counting(rfc3339(now))
            self._erase_people(rfc3339(now - timedelta(self._unseen_days)))
        self._is_first_round = False

    def _drop_entries(self, before: str) -> None:
        drop_page = partial(self._events.drop_older, before, delivered_only=self._has_broker)
        while self._recorder.write(drop_page).result():  # page by page, so that a grant can come between
            pass
        self._store.changes.drop_older(before)
        for person_id in self._store.names.long_gone():
            if not self._events.mentions(person_id):
                self._store.names.forget(person_id)

    def _has_heard_all_doors(self) -> bool:
        """The owner of a shared roster must first have heard whom the other doors have seen."""
        if not self._store.database.setting(KEYS):
            return True
        return not self._is_first_round and self._store.database.setting(CONDITION) == "in_step"

    def _erase_people(self, unseen_since: str) -> None:
        # Somebody on a watch list is meant to stay away.
        names = [person.name for person in self._store.people.unseen_since(unseen_since) if not person.watch_lists]
        if names:
            log.info("erasing %d who have not been seen for %d days", len(names), self._unseen_days)
            for note in self._admin.erase(*names):
                log.warning("%s", note)
