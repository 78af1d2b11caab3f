"""Every event in order, and how far each topic has been delivered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec

from edge.access.events import ALARMS, Event
from edge.store.database import Database

_PAGE = 1000  # a reader that kept one query open would stop the journal from being emptied
_LATEST_TIME, _BYTES = "log/latest_time", "log/bytes"


@dataclass(frozen=True, slots=True)
class Selection:
    """Times are from `rfc3339`."""

    types: Sequence[str] = ()
    name: str | None = None
    person_id: str | None = None  # events that have either the name or the id
    since: str | None = None
    before: str | None = None

    def clause(self) -> tuple[str, list[object]]:
        conditions: dict[str, list[object]] = {}
        if self.types:
            conditions[f"event_type IN ({', '.join('?' * len(self.types))})"] = [*self.types]
        if self.name:
            either = "(json_extract(json, '$.name') = ? OR json_extract(json, '$.person_id') = ?)"
            conditions[either] = [self.name, self.person_id]
        if self.since:
            conditions["time >= ?"] = [self.since]
        if self.before:
            conditions["time < ?"] = [self.before]
        return " AND ".join(conditions) or "1", [value for values in conditions.values() for value in values]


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

    def select(self, selection: Selection, after_seq: int, up_to_seq: int) -> Iterator[Event]:
        clause, values = selection.clause()
        query = f"SELECT seq, json FROM events WHERE seq > ? AND seq <= ? AND {clause} ORDER BY seq LIMIT {_PAGE}"
        while rows := list(self._database.rows(query, after_seq, up_to_seq, *values)):
            yield from (_decode(text) for _, text in rows)
            after_seq = rows[-1][0]

    def seq_before_last(self, selection: Selection, count: int) -> int:
        """Where to start, to get the last `count` of a selection."""
        clause, values = selection.clause()
        query = f"SELECT seq FROM events WHERE {clause} ORDER BY seq DESC LIMIT 1 OFFSET ?"
        return int(self._database.value(query, *values, count) or 0)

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
