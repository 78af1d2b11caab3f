"""The SQLite file: its schema, migrations and transactions."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edge.errors import LassogateError

# Migration n takes a file from user_version n to n + 1. A released one is never edited.
MIGRATIONS: Sequence[Sequence[str]] = (
    (
        "CREATE TABLE settings (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID",
        """CREATE TABLE people (
            id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, allowed INTEGER NOT NULL, enrolled TEXT NOT NULL)""",
        """CREATE TABLE watch_lists (
            person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE, name TEXT NOT NULL,
            PRIMARY KEY (person_id, name)) WITHOUT ROWID""",
        """CREATE TABLE source_files (
            fingerprint BLOB PRIMARY KEY,
            person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE) WITHOUT ROWID""",
        "CREATE INDEX source_files_by_person ON source_files (person_id)",
        """CREATE TABLE faces (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE, sealed BLOB NOT NULL)""",
        "CREATE INDEX faces_by_person ON faces (person_id)",
        """CREATE TABLE vectors (
            face_id INTEGER NOT NULL REFERENCES faces ON DELETE CASCADE, producer TEXT NOT NULL,
            sealed BLOB NOT NULL, PRIMARY KEY (face_id, producer))""",
        """CREATE TABLE events (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, event_type TEXT NOT NULL,
            is_alarm INTEGER NOT NULL, json TEXT NOT NULL)""",
        "CREATE INDEX alarms ON events (seq) WHERE is_alarm",
    ),
    (
        "ALTER TABLE people ADD COLUMN suspended INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE people ADD COLUMN valid_from TEXT",
        "ALTER TABLE people ADD COLUMN valid_until TEXT",
        """CREATE TABLE groups (
            name TEXT PRIMARY KEY, hours TEXT NOT NULL, on_holidays INTEGER NOT NULL, time_zone TEXT) WITHOUT ROWID""",
        """CREATE TABLE memberships (
            person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
            group_name TEXT NOT NULL REFERENCES groups ON DELETE CASCADE,
            PRIMARY KEY (person_id, group_name)) WITHOUT ROWID""",
        "CREATE TABLE holidays (first TEXT, last TEXT, name TEXT NOT NULL, PRIMARY KEY (first, last)) WITHOUT ROWID",
        "CREATE TABLE severities (name TEXT PRIMARY KEY, severity TEXT NOT NULL) WITHOUT ROWID",
        """CREATE TABLE cards (
            digest BLOB PRIMARY KEY, person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE) WITHOUT ROWID""",
        "CREATE INDEX cards_by_person ON cards (person_id)",
        "CREATE TABLE commands (role TEXT, id TEXT, deadline REAL NOT NULL, PRIMARY KEY (role, id)) WITHOUT ROWID",
        "CREATE INDEX commands_by_deadline ON commands (deadline)",
        "CREATE INDEX events_by_type ON events (event_type)",
        "CREATE INDEX events_by_time ON events (time)",
        "CREATE INDEX events_by_name ON events (json_extract(json, '$.name'))",
        "CREATE INDEX events_by_person ON events (json_extract(json, '$.person_id'))",
        "INSERT INTO settings SELECT 'log/latest_time', coalesce(max(time), '') FROM events",
        "INSERT INTO settings SELECT 'log/bytes', coalesce(sum(length(CAST(json AS BLOB))), 0) FROM events",
        """CREATE TRIGGER event_added AFTER INSERT ON events BEGIN
            UPDATE settings SET value = value + length(CAST(new.json AS BLOB)) WHERE key = 'log/bytes'; END""",
        """CREATE TRIGGER event_dropped AFTER DELETE ON events BEGIN
            UPDATE settings SET value = value - length(CAST(old.json AS BLOB)) WHERE key = 'log/bytes'; END""",
    ),
)
_BUSY_TIMEOUT_S = 30


class StoreError(LassogateError):
    pass


class Database:
    """Each thread gets a connection of its own, so a long read holds up no other."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()
        if self._version() != len(MIGRATIONS):
            self._migrate()

    def rows(self, query: str, *values: object) -> Iterator[Any]:
        with self._errors_named():
            yield from self._connection().execute(query, values)

    def run(self, statement: str, *values: object) -> int:
        """Returns the id of the row that was last inserted."""
        with self._errors_named():
            return self._connection().execute(statement, values).lastrowid or 0

    def value(self, query: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = list(self.rows(query, *values))
        return rows[0][0] if rows else None

    def setting(self, key: str) -> Any:
        return self.value("SELECT value FROM settings WHERE key = ?", key)

    def set(self, key: str, value: object) -> None:
        self.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", key, value)

    @contextmanager
    def transaction(self, writing: bool = True) -> Iterator[None]:
        """All or nothing, and one unchanging view. Inside another transaction, it is part of that."""
        with self._errors_named():
            connection = self._connection()
            if connection.in_transaction:
                yield
                return
            connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            with connection:
                yield

    def flush_journal(self) -> None:
        """Deleted rows linger in the write-ahead journal until it is emptied."""
        self.run("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        if connection := vars(self._local).pop("connection", None):
            connection.close()

    def _connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            uri = f"{self.path.absolute().as_uri()}?mode=rw"
            connection = sqlite3.connect(uri, _BUSY_TIMEOUT_S, isolation_level=None, uri=True)
            for pragma in (
                "journal_mode = WAL",
                "synchronous = FULL",
                "foreign_keys = ON",
                "secure_delete = ON",
            ):
                connection.execute(f"PRAGMA {pragma}")
            self._local.connection = connection
        return connection

    def _version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def _migrate(self) -> None:
        with self.transaction():
            version = self._version()
            if version > len(MIGRATIONS):
                raise StoreError(f"{self.path} has format {version}, from a newer Lassogate; upgrade this one")
            for migration in MIGRATIONS[version:]:
                for statement in migration:
                    self.run(statement)
            self.run(f"PRAGMA user_version = {len(MIGRATIONS)}")

    @contextmanager
    def _errors_named(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StoreError(f"{self.path}: {error}") from error
