"""Keeps the broker's copy of the roster equal to the store's."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby
from time import monotonic

from edge.access.allowance import Allowance
from edge.access.events import rfc3339
from edge.devices.mqtt_stepped import SteppedConnection
from edge.remote.sharing.keys import VERSION, WITHDRAWING, SharingKeys, next_version, version_held
from edge.remote.sharing.messages import Condition, Envelope, Head, Report, Rules, hash_of, roster_topic
from edge.remote.sharing.records import record_of, rules_of
from edge.store.store import Store

_LAST_HEAD = "sharing/last_head"
_PEOPLE_PER_ROUND = 100  # so that a removal never waits behind thousands
_POLL_S = 0.05


class Owner:
    """The side of the terminal that owns a shared roster."""

    def __init__(self, store: Store, keys: SharingKeys, connection: SteppedConnection, producers: set[str]) -> None:
        self._store, self._shared, self._connection, self._producers = store, store.shared, connection, producers
        self._owner, self._envelope = keys.owner, Envelope(keys)
        self._head_topic = roster_topic(keys.owner, "head")
        self._edits: int | None = None  # as of the shelves and rules that were last published
        self._shelves: dict[str, bytes] = {}
        self._rules = Rules([], [], {})
        self._repairs = Allowance(1, 600)

    def serve(self, goes_on: Callable[[], bool], tell: Callable[[Condition], None]) -> None:
        self._check_head(self._connection.retained([self._head_topic]).get(self._head_topic, b""))
        self._connection.listen(*(roster_topic("+", name) for name in ("report", "seen")))
        is_behind = True
        while goes_on():
            if is_behind or self._edits != self._shared.edits:
                is_behind = self._publish_round()
                tell("catching_up" if is_behind else "in_step")
            for topic, message in self._connection.heard(0 if is_behind else _POLL_S).items():
                is_behind |= self._hear(topic, message)

    def _check_head(self, message: bytes) -> None:
        """Any head but the last means that the broker has lost messages, or this terminal has been restored."""
        database = self._store.database
        if hashlib.sha256(message).digest() != database.setting(_LAST_HEAD):
            self._shared.doubt_published()
            if head := self._envelope.verified(self._head_topic, message, Head):
                database.set(VERSION, max(head.version, version_held(self._store)))
                self._shared.doubt_also(self._published_by(head))

    def _published_by(self, head: Head) -> list[str]:
        """People who were enrolled after the backup was taken must come off the broker too."""
        names = [f"shelves/{prefix}" for prefix in head.shelves]
        for name in names.copy():
            for topic, message in self._connection.retained([roster_topic(self._owner, name)]).items():
                shelf = self._envelope.verified(topic, message, list[tuple[str, bytes]]) or []
                names += [f"people/{person_id}" for person_id, _ in shelf]
        return names

    def _publish_round(self) -> bool:
        """The head comes last, so that what it leads to is there. Returns whether more people are waiting."""
        sent = self._publish_shelves() if self._edits != self._shared.edits else {}
        version = next_version(self._store)
        for name in self._shared.topics_to_clear():
            sent[name] = self._clear(name)
        waiting = self._shared.unpublished_people(_PEOPLE_PER_ROUND)
        for person_id in waiting:
            if record := record_of(self._store, person_id, self._producers):
                self._publish(f"people/{person_id}", record)
                sent[f"people/{person_id}"] = record.stamp
        self._connection.settle()
        self._shared.mark_published(sent)
        head = self._publish("head", Head(version, self._shelves, self._rules))
        self._connection.settle()
        self._store.database.set(_LAST_HEAD, hashlib.sha256(head).digest())
        return len(waiting) == _PEOPLE_PER_ROUND

    def _publish_shelves(self) -> dict[str, bytes]:
        published, changed = self._shared.published("shelves/*"), {}
        self._shelves = {}
        with self._store.database.snapshot():
            self._edits, self._rules = self._shared.edits, rules_of(self._store)
            for prefix, stamps in groupby(self._shared.stamps(), lambda stamp: stamp[0][:2]):
                self._shelves[prefix] = hash_of(shelf := list(stamps))
                if published.pop(f"shelves/{prefix}", None) != self._shelves[prefix]:
                    changed[f"shelves/{prefix}"] = shelf
        for name, shelf in changed.items():
            self._publish(name, shelf)
        emptied = {name: self._clear(name) for name, stamp in published.items() if stamp != b""}
        return emptied | {name: hash_of(shelf) for name, shelf in changed.items()}

    def _publish(self, name: str, content: object) -> bytes:
        topic = roster_topic(self._owner, name)
        self._connection.publish(topic, message := self._envelope.signed(topic, content))
        return message

    def _clear(self, name: str) -> bytes:
        self._connection.publish(roster_topic(self._owner, name), b"")
        return b""

    def _hear(self, topic: str, message: bytes) -> bool:
        """Returns whether everything is to be published again."""
        if topic.endswith("/seen"):
            seen, now = self._envelope.decrypted(topic, message, dict[str, str]) or {}, rfc3339(datetime.now(UTC))
            with self._store.database.transaction(), suppress(ValueError):
                for person_id, time in seen.items():
                    self._store.people.note_seen(person_id, min(rfc3339(datetime.fromisoformat(time)), now))
        elif report := self._envelope.decrypted(topic, message, Report):
            self._shared.note_follower(topic.split("/")[1], report.version, report.condition)
            if report.condition == "stalled" and self._repairs.take(monotonic()):
                self._shared.doubt_published()
                self._edits = None
                return True
        return False


def withdraw(store: Store, owner: str, connection: SteppedConnection) -> None:
    """The head goes first: with none, the followers keep what they have."""
    for name in ("head", *store.shared.published("*")):
        connection.publish(roster_topic(owner, name), b"")
    connection.settle()
    with store.database.transaction():
        store.shared.forget_published()
        store.database.set(WITHDRAWING, None)
