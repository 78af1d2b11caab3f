"""Keeps a running daemon's recogniser up to date with the store, off the frame loop."""

import logging
import threading
import time

from edge.errors import LassogateError
from edge.gallery.loader import GalleryLoader
from edge.store.people import People

_POLL_S, _RETRY_S = 0.1, 30
# Missing vectors are rebuilt in rounds, and the people of each round can be recognised when it ends. Rounds get longer,
# since taking people in has a cost of its own, and makes every visit start over.
_FIRST_ROUND_S, _LONGEST_ROUND_S = 0.5, 30

log = logging.getLogger(__name__)


class GalleryUpdater:
    def __init__(self, loader: GalleryLoader, people: People) -> None:
        self._loader, self._people = loader, people
        self._revision = people.revision
        self.faces_to_rebuild = sum(map(len, loader.vectors.missing()))
        self._round_s = _FIRST_ROUND_S
        self.recogniser = loader.recogniser()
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
                if self._people.revision != self._revision or self.faces_to_rebuild:
                    self._catch_up()
                pause_s = _POLL_S
            except LassogateError as error:
                # Removals take effect all the same: each name is looked up as its event is made.
                log.error("cannot take in the latest enrolment: %s", error)
                pause_s = _RETRY_S

    def _catch_up(self) -> None:
        revision = self._people.revision
        faces_left = self._rebuild_for_a_round(revision)
        if self.faces_to_rebuild and not faces_left:
            self._loader.cache_gallery_calibration()
        self.recogniser = self._loader.recogniser()
        if faces_left:
            log.info("rebuilding vectors: %d people can be recognised, and %d faces are left", self.people, faces_left)
        else:
            log.info("the enrolled faces have changed: %d people can be recognised", self.people)
        self._revision, self.faces_to_rebuild = revision, faces_left
        self._round_s = min(2 * self._round_s, _LONGEST_ROUND_S) if faces_left else _FIRST_ROUND_S

    def _rebuild_for_a_round(self, revision: int) -> int:
        """Returns how many faces are left. A change of the roster ends the round, so that it is taken in at once."""
        vectors = self._loader.vectors
        missing = vectors.missing()
        faces_left, until = sum(map(len, missing)), time.monotonic() + self._round_s
        for face_ids in missing:
            vectors.rebuild(face_ids)
            vectors.drop_others(face_ids)
            faces_left -= len(face_ids)
            if time.monotonic() > until or self._closed.is_set() or self._people.revision != revision:
                break
        return faces_left
