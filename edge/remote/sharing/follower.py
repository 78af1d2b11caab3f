"""Makes the store equal to the roster that the latest head describes, fetching only what differs."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from edge.devices.mqtt_stepped import SteppedConnection
from edge.errors import LassogateError
from edge.gallery.memory import Budget
from edge.remote.sharing.keys import VERSION, SharingKeys, version_held
from edge.remote.sharing.messages import (
    SHELVES,
    Condition,
    Envelope,
    Head,
    Record,
    Report,
    Shelf,
    hash_of,
    roster_topic,
)
from edge.remote.sharing.records import take_faces, take_rules, take_terms
from edge.site.admin import Admin
from edge.store.shared import ERASED
from edge.store.store import Store

_BATCH = 16
_POLL_S, _RETRY_S, _STALLED_S = 0.25, 0.5, 5.0
_SEEN_INTERVAL_S, _MOST_SEEN = 3600.0, 20_000
_EMPTY = hash_of([])


class Follower:
    """A terminal's side of a roster that another terminal owns."""

    def __init__(
        self, store: Store, admin: Admin, device: str, keys: SharingKeys, connection: SteppedConnection, budget: Budget
    ) -> None:
        self._store, self._connection, self._budget = store, connection, budget
        self._admin, self._device = admin, device
        self._owner, self._envelope = keys.owner, Envelope(keys)
        self._producers = {channel.producer for channel in budget.profile.channels}
        self._head: Head | None = None
        self._listed: dict[str, bytes] = {}  # the hash of each shelf that has been compared with the store
        self._wanted: dict[str, bytes] = {}  # the stamp of each person who is yet to be fetched
        self._left_out: set[str] = set()  # for want of memory
        self._misses = 0
        self._progress_at = time.monotonic()
        self._retry_at = self._seen_at = -math.inf
        self._is_key_wrong = False
        self._reported = Report(0, "offline")

    def serve(self, goes_on: Callable[[], bool], tell: Callable[[Condition], None]) -> None:
        self._connection.listen(roster_topic(self._owner, "head"))
        while goes_on():
            is_busy = self._is_behind and time.monotonic() >= self._retry_at
            for topic, message in self._connection.heard(0 if is_busy else _POLL_S).items():
                self._take_head(topic, message)
            if self._is_behind and time.monotonic() >= self._retry_at:
                self._catch_up()
            tell(condition := self._condition())
            if condition == "stalled":
                self._shut_out_the_doubtful()
            self._report(condition)

    @property
    def _unlisted(self) -> list[str]:
        shelves = self._head.shelves if self._head else None
        return [] if shelves is None else [at for at in SHELVES if self._listed.get(at) != shelves.get(at, _EMPTY)]

    @property
    def _is_behind(self) -> bool:
        return bool(self._wanted or self._unlisted)

    def _condition(self) -> Condition:
        if self._is_key_wrong:
            return "wrong_key"
        if self._is_behind or self._head is None:
            return "stalled" if time.monotonic() - self._progress_at > _STALLED_S else "catching_up"
        return "full" if self._left_out else "in_step"

    def _take_head(self, topic: str, message: bytes) -> None:
        head = self._envelope.verified(topic, message, Head)
        self._is_key_wrong = bool(message) and head is None
        if head and head.version >= version_held(self._store):
            if self._head is None or head.version > self._head.version:
                self._note_progress()
                self._retry_at = -math.inf
            with self._store.database.transaction():
                self._store.database.set(VERSION, head.version)
                take_rules(self._store, head.rules, self._admin)
            self._head = head

    def _catch_up(self) -> None:
        """Shelves come before people, so that removals wait for nobody."""
        self._fetch_shelves()
        batch = dict(islice(self._wanted.items(), _BATCH))
        self._fetch_people(batch)
        for person_id in batch.keys() & self._wanted.keys():
            self._wanted[person_id] = self._wanted.pop(person_id)  # to the back
            self._misses += 1
        if self._misses >= len(self._wanted):
            self._misses = 0
            self._retry_at = time.monotonic() + _RETRY_S

    def _fetch_shelves(self) -> None:
        assert self._head
        topics, unlisted = {}, set(self._unlisted)
        if unlisted:  # what an earlier head said of these no longer counts
            self._listed = {prefix: digest for prefix, digest in self._listed.items() if prefix not in unlisted}
            self._wanted = {whose: stamp for whose, stamp in self._wanted.items() if whose[:2] not in unlisted}
            self._left_out = {whose for whose in self._left_out if whose[:2] not in unlisted}
        for prefix in unlisted:
            wanted, held = self._head.shelves.get(prefix, _EMPTY), list(self._store.shared.stamps(prefix))
            if wanted in (_EMPTY, hash_of(held)):
                self._take_shelf(prefix, [] if wanted == _EMPTY else held)
            else:
                topics[roster_topic(self._owner, f"shelves/{prefix}")] = prefix
        for topic, message in self._connection.retained(topics).items():
            shelf = self._envelope.verified(topic, message, Shelf)
            if shelf and hash_of(shelf) == self._head.shelves[topics[topic]]:
                self._take_shelf(topics[topic], shelf)

    def _take_shelf(self, prefix: str, shelf: Shelf) -> None:
        store, listed, held = self._store, dict(shelf), dict(self._store.shared.stamps(prefix))
        differing = {person_id: stamp for person_id, stamp in shelf if held.get(person_id) != stamp}
        for person_id in held.keys() - listed.keys():
            with store.database.transaction():
                store.shared.forget_erasure(person_id)
                if person := store.people.by_id(person_id):
                    store.people.remove(person_id)
                    self._admin.record("removed", person)
        for person_id in [person_id for person_id, stamp in differing.items() if stamp == ERASED]:
            self._admin.begin_erasure(person_id)  # housekeeping finishes it, so that the next removal need not wait
        self._wanted |= {person_id: stamp for person_id, stamp in differing.items() if stamp != ERASED}
        self._listed[prefix] = hash_of(shelf)
        self._progress_at = time.monotonic()

    def _fetch_people(self, stamps: dict[str, bytes]) -> None:
        messages = self._connection.retained([roster_topic(self._owner, f"people/{person_id}") for person_id in stamps])
        opened = (self._envelope.verified(topic, message, Record) for topic, message in messages.items())
        records = [record for record in opened if record and record.stamp == stamps.get(record.person.id)]
        if not records:
            return
        store = self._store
        with store.database.transaction():
            faces, people = store.faces.count(), store.people.count_with_faces()
            for record in records:
                take_terms(store, record, self._admin)
                held = len(store.faces.of(record.person.id))
                counts = faces + len(record.faces) - held, people + (not held)
                try:
                    self._budget.check(*counts)
                except LassogateError:
                    self._left_out.add(record.person.id)
                else:
                    take_faces(store, record, self._producers)
                    store.shared.set_stamp(record.person.id, record.stamp)
                    faces, people = counts
        for record in records:
            del self._wanted[record.person.id]
        self._note_progress()

    def _note_progress(self) -> None:
        self._misses = 0
        self._progress_at = time.monotonic()

    def _shut_out_the_doubtful(self) -> None:
        """What is being withheld may be their removal. Their records, once they come, undo this."""
        store = self._store
        shelved = (person_id for prefix in self._unlisted for person_id, _ in store.shared.stamps(prefix))
        for person in filter(None, map(store.people.by_id, [*self._wanted, *shelved])):
            if not person.suspended:
                with store.database.transaction():
                    store.people.set_terms(replace(person, suspended=True))
                    self._admin.record("changed", person, "suspended until the owner's latest record arrives")

    def _report(self, condition: Condition) -> None:
        if (report := Report(self._head.version if self._head else 0, condition)) != self._reported:
            self._reported = report
            self._tell_owner("report", report)
        if time.monotonic() - self._seen_at > _SEEN_INTERVAL_S:  # or those who use only this door would expire
            self._seen_at = time.monotonic()
            self._tell_owner("seen", self._store.people.latest_seen(_MOST_SEEN))

    def _tell_owner(self, name: str, content: object) -> None:
        topic = roster_topic(self._device, name)
        # A door that may only read must follow all the same.
        self._connection.offer(topic, self._envelope.encrypted(topic, content))
