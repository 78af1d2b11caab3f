"""Keeps a running daemon's recogniser up to date with the store, off the frame loop."""

import logging
import threading
import time
from contextlib import suppress

from edge.gallery.loader import GalleryLoader
from edge.store.errors import StoreError
from edge.store.people import People

_POLL_S = 0.1
# Missing vectors are rebuilt in rounds, and the people of each round can be recognised when it ends. Rounds get longer,
# since taking people in has a cost of its own, and makes every visit start over.
_FIRST_ROUND_S, _LONGEST_ROUND_S = 0.5, 30

log = logging.getLogger(__name__)


class GalleryUpdater:
    """Holds the latest recogniser, and makes a new one whenever the enrolled faces have changed."""

    def __init__(self, loader: GalleryLoader, people: People) -> None:
        self._loader, self._people = loader, people
        self._round_s = _FIRST_ROUND_S
        self._revision: int | None = None
        self.faces_to_rebuild = 0
        self.recogniser = loader.empty_recogniser()
        with suppress(StoreError):  # `run` then meets the same error, and its supervisor reports it
            revision = people.revision
            self.faces_to_rebuild = sum(map(len, loader.vectors.missing()))
            self.recogniser = loader.recogniser()
            self._revision = revision

    @property
    def people(self) -> int:
        gallery = self.recogniser.gallery
        return len(gallery.people) if gallery else 0

    def run(self, finished: threading.Event) -> None:
        """Should this fail, removals take effect all the same: each name is looked up as its event is made."""
        while not finished.wait(_POLL_S):
            if self._people.revision != self._revision or self.faces_to_rebuild:
                self._catch_up(finished)
            self._loader.vectors.mend()

    def _catch_up(self, finished: threading.Event) -> None:
        revision = self._people.revision
        faces_left = self._rebuild_for_a_round(revision, finished)
        if self.faces_to_rebuild and not faces_left:
            self._loader.cache_gallery_calibration()
        self.recogniser = self._loader.recogniser()
        if faces_left:
            log.info("rebuilding vectors: %d people can be recognised, and %d faces are left", self.people, faces_left)
        else:
            log.info("the enrolled faces have changed: %d people can be recognised", self.people)
        self._revision, self.faces_to_rebuild = revision, faces_left
        self._round_s = min(2 * self._round_s, _LONGEST_ROUND_S) if faces_left else _FIRST_ROUND_S

    def _rebuild_for_a_round(self, revision: int, finished: threading.Event) -> int:
        """Returns how many faces are left. A change of the roster ends the round, so that it is taken in at once."""
        vectors = self._loader.vectors
        missing = vectors.missing()
        faces_left, until = sum(map(len, missing)), time.monotonic() + self._round_s
        for face_ids in missing:
            vectors.rebuild(face_ids)
            vectors.drop_others(face_ids)
            faces_left -= len(face_ids)
            if time.monotonic() > until or finished.is_set() or self._people.revision != revision:
                break
        return faces_left
