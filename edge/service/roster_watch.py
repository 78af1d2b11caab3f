"""Keeps a running daemon's recogniser up to date with the store, off the frame loop."""

import logging
import threading

from edge.errors import LassogateError
from edge.service.roster import Roster
from edge.store.people import People

_POLL_S = 0.1

log = logging.getLogger(__name__)


class RosterWatch:
    def __init__(self, roster: Roster, people: People) -> None:
        self._roster, self._people = roster, people
        self._revision = people.revision
        self.recogniser = roster.recogniser()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="roster", daemon=True)
        self._thread.start()

    @property
    def people(self) -> int:
        gallery = self.recogniser.gallery
        return len(gallery.people) if gallery else 0

    def close(self) -> None:
        self._closed.set()
        self._thread.join(timeout=2)

    def _run(self) -> None:
        pause_s = _POLL_S
        while not self._closed.wait(pause_s):
            try:
                revision = self._people.revision
                if revision != self._revision:
                    self.recogniser, self._revision = self._roster.recogniser(), revision
                    log.info("the enrolled faces have changed")
                pause_s = _POLL_S
            except LassogateError as error:
                # Removals take effect all the same: each name is looked up as its event is made.
                log.error("cannot take in the latest enrolment: %s", error)
                pause_s = 30
