"""The SQLite file: its connections, transactions and journal."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from edge.errors import LassogateError
from edge.store.migrations import MIGRATIONS

_BUSY_TIMEOUT_S = 30


class StoreError(LassogateError):
    pass


def is_open_elsewhere(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", timeout=0, uri=True)) as connection:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.Error as error:  # a missing or damaged one is open nowhere
        return error.sqlite_errorname == "SQLITE_BUSY"
    return False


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

    def setting_keys(self, prefix: str) -> list[str]:
        return [key for (key,) in self.rows("SELECT key FROM settings WHERE key GLOB ?", f"{prefix}*")]

    def set(self, key: str, value: object) -> None:
        """None takes the setting away."""
        if value is None:
            self.run("DELETE FROM settings WHERE key = ?", key)
        else:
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

    def flush_journal(self, patience_s: float = 5) -> bool:
        """Deleted rows linger in the write-ahead journal until it is emptied. False if a long read, such as a
        backup's, prevents that. Each try is brief, since nothing can be logged during it."""
        give_up_at = time.monotonic() + patience_s
        self.run("PRAGMA busy_timeout = 50")
        try:
            while (is_busy := self.value("PRAGMA wal_checkpoint(TRUNCATE)")) and time.monotonic() < give_up_at:
                time.sleep(0.2)
            return not is_busy
        finally:
            self.run(f"PRAGMA busy_timeout = {1000 * _BUSY_TIMEOUT_S}")

    def copy_to(self, path: Path) -> None:
        """As of one moment, while others go on writing. Nothing that was deleted is copied."""
        self.run("VACUUM INTO ?", str(path))

    def drop_cache(self) -> None:
        """This thread's, of up to 2 MB."""
        with suppress(StoreError):
            self.run("PRAGMA shrink_memory")

    def close(self) -> None:
        if connection := vars(self._local).pop("connection", None):
            connection.close()

    def _connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            uri = f"{self.path.absolute().as_uri()}?mode=rw"
            connection = sqlite3.connect(uri, timeout=_BUSY_TIMEOUT_S, isolation_level=None, uri=True)
            for pragma in (
                "journal_mode = WAL",
                "synchronous = FULL",
                "foreign_keys = ON",
                "secure_delete = ON",
            ):
                connection.execute(f"PRAGMA {pragma}")
            connection.create_function("casefold", 1, str.casefold, deterministic=True)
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
