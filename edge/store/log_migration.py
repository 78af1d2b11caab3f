"""Moves the events of a store of format 3 into a file of their own."""

import os
from contextlib import closing

import msgspec

from edge.access.events import Event
from edge.store.database import Database
from edge.store.log_schema import LOG_FILE, LOG_MIGRATIONS, insert_event
from edge.store.names import ERASED_NAME

_MOVED_SETTINGS = "key GLOB 'delivered/*' OR key IN ('log/latest_time', 'commands/forgotten_until')"


def move_events_out(store: Database) -> None:
    """Runs inside the store's migration. If that is interrupted, the next one makes the new file afresh."""
    path = store.path.with_name(LOG_FILE)
    for leftover in path.parent.glob(f"{LOG_FILE}*"):
        leftover.unlink()
    os.close(os.open(path, os.O_CREAT, 0o600))
    with closing(Database(path)) as log:
        log.migrate(LOG_MIGRATIONS)
        with log.transaction():
            _copy_events(store, log)
            for row in store.rows("SELECT role, id, deadline FROM commands"):
                log.run("INSERT INTO commands VALUES (?, ?, ?)", *row)
            for key, value in store.rows(f"SELECT key, value FROM settings WHERE {_MOVED_SETTINGS}"):
                log.set(key, value)
    store.run(f"DELETE FROM settings WHERE {_MOVED_SETTINGS} OR key = 'log/bytes' OR key GLOB 'vitals/*'")
    # Overwriting a large log would take as much room again. An erasure rewrites the whole file anyway.
    store.run("PRAGMA secure_delete = FAST")
    for table in ("events", "spans", "commands"):
        store.run(f"DROP TABLE {table}")
    store.run("PRAGMA secure_delete = ON")


def _copy_events(store: Database, log: Database) -> None:
    name_ids = {(person_id, name): name_id for name_id, person_id, name in store.rows("SELECT * FROM names")}

    def id_of(person_id: str, name: str) -> int:
        if name == ERASED_NAME:
            return 0
        if (person_id, name) not in name_ids:
            name_ids[person_id, name] = store.run("INSERT INTO names VALUES (NULL, ?, ?)", person_id, name)
        return int(name_ids[person_id, name])

    for seq, time, event_type, is_alarm, content in store.rows(
        "SELECT seq, time, event_type, is_alarm, CAST(json AS BLOB) FROM events ORDER BY seq"
    ):
        try:
            event = msgspec.json.decode(content, type=Event)
        except (msgspec.DecodeError, UnicodeDecodeError):  # it keeps its place, and reads as damaged
            log.run("INSERT INTO events VALUES (?, ?, ?, ?, NULL, NULL, NULL, -1, '')", seq, time, event_type, is_alarm)
        else:
            insert_event(log, event, id_of(event.person_id or "", event.name) if event.name else None)
    last_seq = store.value("SELECT seq FROM sqlite_sequence WHERE name = 'events'") or 0
    log.run("DELETE FROM sqlite_sequence WHERE name = 'events'")
    log.run("INSERT INTO sqlite_sequence VALUES ('events', ?)", last_seq)
    store.set("seen_up_to", last_seq)
