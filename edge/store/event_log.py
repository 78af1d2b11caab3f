"""Every event in order, and how far each topic has been delivered."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice

import msgspec

from edge.access.events import ALARMS, Event, EventType
from edge.store.database import Database

_PAGE = 1000  # a reader that kept one query open would stop the journal from being emptied
_FIRST_PAGE = 60
_SEEING = (EventType.IDENTIFIED, EventType.GRANTED)
_LATEST_TIME, _BYTES = "log/latest_time", "log/bytes"


@dataclass(frozen=True, slots=True)
class Selection:
    """Times are from `rfc3339`."""

    types: Sequence[str] = ()
    name: str | None = None  # events that have any one of these three
    person_id: str | None = None
    card_holder: str | None = None
    since: str | None = None
    before: str | None = None

    def scans(self) -> list[tuple[str, list[object]]]:
        """Each goes along one index in `seq` order, so that no selection needs sorting, or reads unwanted events."""
        times = {"time >= ?": self.since, "time < ?": self.before}
        clause = "".join(f" AND {condition}" for condition, time in times.items() if time)
        values: list[object] = [time for time in times.values() if time]
        keys = [key for key in ("name", "person_id", "card_holder") if getattr(self, key)]
        if not (keys or self.types or clause):
            return [("WHERE 1", [])]
        starts: list[tuple[str, list[object]]] = [
            (f"events_by_{key} WHERE json_extract(json, '$.{key}') = ? AND", [getattr(self, key)]) for key in keys
        ]
        return [
            (f"INDEXED BY {start} event_type = ?{clause}", [*whose, event_type, *values])
            for start, whose in starts or [("events_by_event_type WHERE", [])]
            for event_type in {*(self.types or EventType)}
        ]


class EventLog:
    def __init__(self, database: Database, max_events: int, max_mb: float | None = None) -> None:
        self._database, self._max_events, self._max_mb = database, max_events, max_mb

    def append(self, *events: Event) -> list[Event]:
        """Returns them numbered, once all are on disk."""
        logged = []
        with self._database.transaction():
            for unnumbered in events:
                event = replace(unnumbered, seq=self.last_seq + 1)
                row = (event.seq, event.time, event.event_type, event.event_type in ALARMS, event.to_json())
                self._database.run("INSERT INTO events VALUES (?, ?, ?, ?, ?)", *row)
                if event.person_id and event.event_type in _SEEING:
                    seen = (event.time, event.time if event.clock_ok else None, event.person_id)
                    self._database.run("UPDATE people SET last_seen = ?, unseen_since = ? WHERE id = ?", *seen)
                logged.append(event)
            self.set_latest_time(max([self.latest_time, *(event.time for event in events)]))
            self._database.run("DELETE FROM events WHERE seq <= ?", self.last_seq - self._max_events)
            while self._max_mb and self._database.setting(_BYTES) > self._max_mb * 2**20:
                self._database.run("DELETE FROM events WHERE seq IN (SELECT seq FROM events ORDER BY seq LIMIT 10)")
        return logged

    def drop_older(self, than: str, delivered_only: bool) -> None:
        """From the oldest on, and up to the first that is to be kept, so that no gap opens."""
        last = min(self.delivered("log"), self.last_seq) if delivered_only else self.last_seq
        while True:
            rows = list(
                self._database.rows("SELECT seq, time FROM events WHERE seq <= ? ORDER BY seq LIMIT ?", last, _PAGE)
            )
            old = next((index for index, (_, time) in enumerate(rows) if time >= than), len(rows))
            if old:
                self._database.run("DELETE FROM events WHERE seq <= ?", rows[old - 1][0])
            if old < _PAGE:
                return

    @property
    def last_seq(self) -> int:
        return int(self._database.value("SELECT seq FROM sqlite_sequence WHERE name = 'events'") or 0)

    @property
    def latest_time(self) -> str:
        """Of any event so far, which after the clock has gone back is not the last one's."""
        return str(self._database.setting(_LATEST_TIME) or "")

    def set_latest_time(self, time: str) -> None:
        self._database.set(_LATEST_TIME, time)

    def select(self, selection: Selection, after_seq: int, up_to_seq: int, backwards: bool = False) -> Iterator[Event]:
        seqs, size = self.seqs(selection, after_seq, up_to_seq, backwards), _FIRST_PAGE
        query = "SELECT events.json FROM json_each(?) AS wanted CROSS JOIN events ON seq = wanted.value"
        while page := list(islice(seqs, size)):
            yield from [_decode(text) for (text,) in self._database.rows(query, str(page))]
            size = _PAGE

    def seq_before_last(self, selection: Selection, count: int) -> int:
        """Where to start, to get the last `count` of a selection."""
        return next(islice(self.seqs(selection, 0, self.last_seq, backwards=True), count, None), 0)

    def seqs(self, selection: Selection, after_seq: int, up_to_seq: int, backwards: bool) -> Iterator[int]:
        query = "SELECT 1024 * min(run) - 1, 1024 * max(run) + 1023 FROM spans WHERE latest >= ? AND earliest < ?"
        ((before_first, last),) = self._database.rows(query, selection.since or "", selection.before or "~")
        after_seq, up_to_seq = max(after_seq, before_first or 0), min(up_to_seq, last or 0)

        def scan(clause: str, values: list[object]) -> Iterator[int]:
            query = f"SELECT seq FROM events {clause} AND seq > ? AND seq < ? ORDER BY seq {'DESC' * backwards} LIMIT ?"
            low, high, size = after_seq, up_to_seq + 1, _FIRST_PAGE
            while True:
                seqs = [seq for (seq,) in self._database.rows(query, *values, low, high, size)]
                yield from seqs
                if len(seqs) < size:
                    return
                low, high, size = (low, seqs[-1], _PAGE) if backwards else (seqs[-1], high, _PAGE)

        merged = heapq.merge(*(scan(*each) for each in selection.scans()), reverse=backwards)
        return (seq for seq, _ in groupby(merged))

    def after(self, seq: int, limit: int, alarms_only: bool = False) -> list[Event]:
        query = f"SELECT json FROM events WHERE seq > ? {'AND is_alarm' if alarms_only else ''} ORDER BY seq LIMIT ?"
        return [_decode(text) for (text,) in self._database.rows(query, seq, limit)]

    def backlog(self, topic: str) -> int:
        first = self._database.value("SELECT min(seq) FROM events WHERE seq > ?", self.delivered(topic))
        return self.last_seq - first + 1 if first else 0

    def delivered(self, topic: str) -> int:
        return int(self._database.setting(f"delivered/{topic}") or 0)

    def mark_delivered(self, topic: str, seq: int) -> None:
        self._database.set(f"delivered/{topic}", seq)


def _decode(text: str) -> Event:
    return msgspec.json.decode(text, type=Event)
