"""The event log's file: its schema, and how an event lies in a row."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from edge.access.events import ALARMS, Event
from edge.store.database import Database, Step

LOG_FILE = "events.db"
SPAN_EVENTS = 1024

# A released migration is never edited.
LOG_MIGRATIONS: Sequence[Sequence[Step]] = (
    (
        "CREATE TABLE settings (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID",
        """CREATE TABLE events (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, event_type TEXT NOT NULL,
            is_alarm INTEGER NOT NULL, person_id TEXT, card_holder TEXT, name_id INTEGER, checksum INTEGER NOT NULL,
            json TEXT NOT NULL)""",
        "CREATE INDEX alarms ON events (seq) WHERE is_alarm",
        # Each answers a selection in `seq` order, without reading an event.
        "CREATE INDEX events_by_event_type ON events (event_type, seq, time)",
        *(
            f"CREATE INDEX events_by_{key} ON events ({key}, event_type, seq, time) WHERE {key} IS NOT NULL"
            for key in ("name_id", "person_id", "card_holder")
        ),
        # The times in each run of 1,024 events, which narrow a search by time to a range of `seq`.
        "CREATE TABLE spans (run INTEGER PRIMARY KEY, earliest TEXT NOT NULL, latest TEXT NOT NULL)",
        "INSERT INTO settings VALUES ('log/bytes', 0)",
        """CREATE TRIGGER event_added AFTER INSERT ON events BEGIN
            UPDATE settings SET value = value + length(CAST(new.json AS BLOB)) WHERE key = 'log/bytes';
            INSERT INTO spans VALUES (new.seq / 1024, new.time, new.time)
            ON CONFLICT DO UPDATE SET earliest = min(earliest, new.time), latest = max(latest, new.time); END""",
        """CREATE TRIGGER event_dropped AFTER DELETE ON events BEGIN
            UPDATE settings SET value = value - length(CAST(old.json AS BLOB)) WHERE key = 'log/bytes';
            DELETE FROM spans WHERE run < (SELECT min(seq) / 1024 FROM events); END""",
        "CREATE TABLE commands (role TEXT, id TEXT, deadline REAL NOT NULL, PRIMARY KEY (role, id)) WITHOUT ROWID",
        "CREATE INDEX commands_by_deadline ON commands (deadline)",
    ),
)


def insert_event(log: Database, event: Event, name_id: int | None) -> None:
    """The row holds the name's id in place of the name."""
    text = replace(event, name=None).to_json()
    who = (event.person_id, event.card_holder, name_id)
    row = (event.seq, event.time, event.event_type, event.event_type in ALARMS, *who)
    log.run("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *row, _checksum(text.encode(), name_id), text)


def decoded(seq: int, name_id: int | None, checksum: int, content: bytes) -> Event | None:
    """A row's event, still without its name. None if the row is damaged."""
    if not isinstance(content, bytes) or checksum != _checksum(content, name_id):
        return None
    event = msgspec.json.decode(content, type=Event)
    return event if event.seq == seq else None


def _checksum(content: bytes, name_id: int | None) -> int:
    return zlib.crc32(f"{name_id} ".encode() + content)
