"""Every event in order, and how far each topic has been delivered. Only the daemon's recorder writes here."""

import json
import logging
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice

import msgspec

from edge.access.events import Event, EventType
from edge.store.database import Database
from edge.store.errors import Cause, StoreError
from edge.store.log_schema import LOG_MIGRATIONS, decoded, insert_event
from edge.store.names import ERASED_NAME, Names
from edge.store.selection import FIRST_PAGE, PAGE, Selection, selected_seqs

_LATEST_TIME, _BYTES, _LOSS = "log/latest_time", "log/bytes", "log/loss"
_LAST_CHECK = "log/last_check"
_CLOCK_ACCEPTED = "clock/accepted"  # in the store, since a command writes it
_DROPPED_AT_ONCE = 10

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Loss:
    """The undelivered events that the log's limits have pushed out since it last caught up."""

    first_seq: int
    last_seq: int
    events: int = 0
    alarms: dict[str, int] = field(default_factory=dict)  # by type
    is_reported: bool = False


def describe_loss(events: int, alarms: Mapping[str, int]) -> str:
    among = ", ".join(f"{count} {event_type}" for event_type, count in sorted(alarms.items()))
    return f"{events} events were dropped before delivery; alarms among them: {among or 'none'}"


class EventLog:
    """The log's own file. Names are joined to its events as they are read."""

    def __init__(self, database: Database, store: Database, max_events: int, max_mb: float | None = None) -> None:
        self.database, self._store, self._names = database, store, Names(store)
        self._max_events, self._max_mb = max_events, max_mb

    @property
    def last_seq(self) -> int:
        return int(self.database.value("SELECT seq FROM sqlite_sequence WHERE name = 'events'") or 0)

    def check_writable(self) -> None:
        """Raises a StoreError that names the cause."""
        self.database.migrate(LOG_MIGRATIONS)
        self.database.set(_LAST_CHECK, uuid.uuid4().hex)

    def append(self, *events: Event) -> list[Event]:
        """Returns them numbered."""
        with self.database.transaction():
            logged = [replace(event, seq=seq) for seq, event in enumerate(events, self.last_seq + 1)]
            for event in logged:
                name_id = self._names.id_of(event.person_id or "", event.name) if event.name else None
                insert_event(self.database, event, name_id)
            self.database.set(_LATEST_TIME, max([self.latest_time, *(event.time for event in events)]))
            self._keep_to_limits()
        return logged

    def retract_last(self) -> None:
        """For an event that nobody has been told of."""
        with self.database.transaction():
            self.database.run("DELETE FROM events WHERE seq = ?", self.last_seq)
            self.database.run("UPDATE sqlite_sequence SET seq = seq - 1 WHERE name = 'events'")

    def drop_older(self, than: str, delivered_only: bool) -> bool:
        """Drops one page, from the oldest event on and leaving no gap. Returns whether more may be due."""
        last = self.delivered("log") if delivered_only else self.last_seq
        query = "SELECT seq, time >= ? FROM events WHERE seq <= ? ORDER BY seq LIMIT ?"
        rows = list(self.database.rows(query, than, last, PAGE))
        old = next((index for index, (_, is_recent) in enumerate(rows) if is_recent), len(rows))
        if old:
            self.database.run("DELETE FROM events WHERE seq <= ?", rows[old - 1][0])
        return old == PAGE

    @property
    def latest_time(self) -> str:
        """Of any event so far, which after the clock has gone back is not the last one's."""
        latest = str(self.database.setting(_LATEST_TIME) or "")
        disowned, _, accepted = str(self._store.setting(_CLOCK_ACCEPTED) or "").partition(" ")
        return accepted if latest == disowned else latest

    def accept_clock(self, now: str) -> None:
        """Lets `now` count as the latest time, in place of the one that the log holds."""
        self._store.set(_CLOCK_ACCEPTED, f"{self.database.setting(_LATEST_TIME) or ''} {now}")

    def select(self, selection: Selection, after_seq: int, up_to_seq: int, backwards: bool = False) -> Iterator[Event]:
        """Damaged events are passed over, with a warning."""
        seqs, size = self._seqs(selection, after_seq, up_to_seq, backwards), FIRST_PAGE
        while page := list(islice(seqs, size)):
            for seq, event in self._read(page).items():
                if event:
                    yield event
                else:
                    log.warning("event %d is damaged, and was passed over", seq)
            size = PAGE

    def seq_before_last(self, selection: Selection, count: int) -> int:
        """Where to start, to get the last `count` of a selection."""
        return next(islice(self._seqs(selection, 0, self.last_seq, backwards=True), count, None), 0)

    def page_after(self, seq: int, limit: int, alarms_only: bool = False) -> dict[int, Event | None]:
        """By `seq`, with None for an event that is damaged."""
        which = "AND is_alarm" if alarms_only else ""
        query = f"SELECT seq FROM events WHERE seq > ? {which} ORDER BY seq LIMIT ?"
        try:
            seqs = [found for (found,) in self.database.rows(query, seq, limit)]
        except StoreError as error:
            if error.cause is not Cause.DAMAGED or alarms_only:
                raise
            seqs = list(range(seq + 1, min(seq + limit, self.last_seq) + 1))  # the numbers have no gaps
        return self._read(seqs)

    def mentions(self, person_id: str) -> bool:
        return bool(self.database.value("SELECT 1 FROM events WHERE person_id = ? LIMIT 1", person_id))

    def backlog(self, topic: str) -> int:
        first = self.database.value("SELECT min(seq) FROM events WHERE seq > ?", self.delivered(topic))
        return self.last_seq - first + 1 if first else 0

    def delivered(self, topic: str) -> int:
        return int(self.database.setting(f"delivered/{topic}") or 0)

    def mark_delivered(self, topic: str, seq: int) -> None:
        self.database.set(f"delivered/{topic}", seq)

    @property
    def loss(self) -> Loss | None:
        stored = self.database.setting(_LOSS)
        return msgspec.json.decode(stored, type=Loss) if stored else None

    def store_loss(self, loss: Loss | None) -> None:
        self.database.set(_LOSS, msgspec.json.encode(loss) if loss else None)

    def _seqs(self, selection: Selection, after_seq: int, up_to_seq: int, backwards: bool) -> Iterator[int]:
        name_ids = self._names.ids_of(selection.name) if selection.name else []
        return selected_seqs(self.database, selection, name_ids, after_seq, up_to_seq, backwards)

    def _read(self, seqs: list[int]) -> dict[int, Event | None]:
        query = """SELECT seq, name_id, checksum, CAST(events.json AS BLOB)
            FROM json_each(?) AS wanted CROSS JOIN events ON seq = wanted.value"""
        try:
            rows = list(self.database.rows(query, json.dumps(seqs)))
        except StoreError as error:
            if error.cause is not Cause.DAMAGED:
                raise
            if len(seqs) == 1:
                return {seqs[0]: None}
            return {seq: event for one in seqs for seq, event in self._read([one]).items()}
        names = self._names.by_id({row[1] for row in rows if isinstance(row[1], int)})
        return {row[0]: _named(decoded(*row), row[1], names) for row in rows}

    def _keep_to_limits(self) -> None:
        self._drop_up_to(self.last_seq - self._max_events)
        while self._max_mb and self.database.setting(_BYTES) > self._max_mb * 2**20:
            self._drop_up_to(self.database.value("SELECT min(seq) FROM events") + _DROPPED_AT_ONCE - 1)

    def _drop_up_to(self, last: int) -> None:
        delivered = self.delivered("log")
        query = """SELECT event_type, is_alarm, count(*), min(seq) FROM events NOT INDEXED
            WHERE seq > ? AND seq <= ? AND event_type != ? GROUP BY event_type"""
        if kinds := list(self.database.rows(query, delivered, last, EventType.EVENTS_DROPPED)):
            loss = self.loss or Loss(min(first for *_, first in kinds), last)
            loss.last_seq = last
            for event_type, is_alarm, count, _ in kinds:
                loss.events += count
                if is_alarm:
                    loss.alarms[event_type] = loss.alarms.get(event_type, 0) + count
            self.store_loss(loss)
        self.database.run("DELETE FROM events WHERE seq <= ?", last)


def _named(event: Event | None, name_id: int | None, names: dict[int, str]) -> Event | None:
    if event is None or name_id is None:
        return event
    return replace(event, name=names[name_id]) if name_id in names else replace(event, name=ERASED_NAME, lists=None)
