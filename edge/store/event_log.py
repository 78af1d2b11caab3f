"""Every event in order, and how far each topic has been delivered."""

from dataclasses import replace

import msgspec

from edge.access.events import ALARMS, Event
from edge.store.database import Database


class EventLog:
    def __init__(self, database: Database, max_events: int) -> None:
        self._database, self._max_events = database, max_events

    def append(self, *events: Event) -> list[Event]:
        """Returns them numbered, once all are on disk."""
        logged = []
        with self._database.transaction():
            for unnumbered in events:
                event = replace(unnumbered, seq=self.last_seq + 1)
                row = (event.seq, event.time, event.event_type, event.event_type in ALARMS, event.to_json())
                self._database.run("INSERT INTO events VALUES (?, ?, ?, ?, ?)", *row)
                logged.append(event)
            self._database.run("DELETE FROM events WHERE seq <= ?", self.last_seq - self._max_events)
        return logged

    @property
    def last_seq(self) -> int:
        return int(self._database.value("SELECT seq FROM sqlite_sequence WHERE name = 'events'") or 0)

    def undelivered(self, topic: str, limit: int, alarms_only: bool = False) -> list[Event]:
        query = f"SELECT json FROM events WHERE seq > ? {'AND is_alarm' if alarms_only else ''} ORDER BY seq LIMIT ?"
        rows = self._database.rows(query, self._delivered(topic), limit)
        return [msgspec.json.decode(text, type=Event) for (text,) in rows]

    def backlog(self, topic: str) -> int:
        return min(self.last_seq - self._delivered(topic), self._max_events)

    def mark_delivered(self, topic: str, seq: int) -> None:
        self._database.set(f"delivered/{topic}", seq)

    def _delivered(self, topic: str) -> int:
        return int(self._database.setting(f"delivered/{topic}") or 0)
