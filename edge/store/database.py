"""One SQLite file: its connections, transactions and journal."""

import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from edge.store.errors import StoreError, store_error

Step = str | Callable[["Database"], None]  # of a migration

_PATIENCE_S = 30.0
_LOCK_POLL_S = 0.002
_PRAGMAS = ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON")
_UNWRITABLE = ("SQLITE_IOERR", "SQLITE_FULL", "SQLITE_CANTOPEN", "SQLITE_READONLY")
# A process's connections share one index of the journal. None may be opened while a read-only one has that index,
# or it would stay read-only for good.
_opening = threading.RLock()


def is_open_elsewhere(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", timeout=0, uri=True)) as connection:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.Error as error:  # a missing or damaged one is open nowhere
        return error.sqlite_errorname == "SQLITE_BUSY"
    return False


class _ThreadState(threading.local):
    connection: sqlite3.Connection | None = None
    has_write_lock = False


class Database:
    """A SQLite file in WAL mode. Each thread gets a connection of its own, and reading never waits for a writer."""

    def __init__(self, path: Path, patience_s: float = _PATIENCE_S) -> None:
        """`patience_s` is how long a write waits for another to end."""
        self.path, self._patience_s = path, patience_s
        self._thread = _ThreadState()

    def rows(self, query: str, *values: object) -> Iterator[Any]:
        with self._connected() as connection:
            cursor = connection.execute(query, values)
            rows = cursor.fetchall() if isinstance(connection, _ReadOnlyConnection) else cursor
        with self._errors_named():
            yield from rows

    def value(self, query: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = list(self.rows(query, *values))
        return rows[0][0] if rows else None

    def run(self, statement: str, *values: object) -> int:
        """Makes a change. Returns the id of the row that was last inserted."""
        with self.write_lock(), self._connected() as connection:
            return connection.execute(statement, values).lastrowid or 0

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
    def snapshot(self) -> Iterator[None]:
        """One unchanging view, for reading. Inside a transaction, it is that one's."""
        with self._connected() as connection, _within(connection, "BEGIN"):
            yield

    @contextmanager
    def transaction(self, patience_s: float | None = None) -> Iterator[None]:
        """All or nothing. Inside another transaction, it is part of that."""
        with self.write_lock(patience_s), self._connected() as connection, _within(connection, "BEGIN IMMEDIATE"):
            yield

    @contextmanager
    def write_lock(self, patience_s: float | None = None) -> Iterator[None]:
        """Only the connection that holds it commits, and so only that one checkpoints.

        SQLite's own lock does not cover checkpoints, and before version 3.51.3 one that overlaps another
        connection's commit can corrupt the file.
        """
        if self._thread.has_write_lock:
            yield
            return
        patience_s = self._patience_s if patience_s is None else patience_s
        try:
            descriptor = _locked(self.path.with_suffix(".lock"), patience_s)
        except OSError as error:
            raise store_error(self.path, error) from error
        self._thread.has_write_lock = True
        try:
            self.value(f"PRAGMA busy_timeout = {round(1000 * patience_s)}")  # for a lock held by another program
            yield
        finally:
            self._thread.has_write_lock = False
            os.close(descriptor)

    def migrate(self, migrations: Sequence[Sequence[Step]]) -> None:
        """Migration n takes the file from format n to n + 1. All that are due are made, or none."""
        if self.value("PRAGMA user_version") == len(migrations):
            return
        with self.transaction():
            version = self.value("PRAGMA user_version")
            if version > len(migrations):
                raise StoreError(f"{self.path} has format {version}, from a newer Lassogate; upgrade this one")
            for migration in migrations[version:]:
                for step in migration:
                    if isinstance(step, str):
                        self.run(step)
                    else:
                        step(self)
            self.run(f"PRAGMA user_version = {len(migrations)}")

    def flush_journal(self, patience_s: float = 5) -> bool:
        """Empties the write-ahead journal, in which deleted rows linger. False if a long read, such as a backup's,
        prevents that. Each try is brief, since nothing can be written during it."""
        give_up_at = time.monotonic() + patience_s
        while True:
            with self.write_lock(None if patience_s else 0):
                self.value("PRAGMA busy_timeout = 50")
                is_busy = self.value("PRAGMA wal_checkpoint(TRUNCATE)")
            if not is_busy or time.monotonic() >= give_up_at:
                return not is_busy
            time.sleep(0.2)

    def copy_to(self, path: Path) -> None:
        """As of one moment, while others go on writing. Nothing that was deleted is copied."""
        self.value("VACUUM INTO ?", str(path))

    def drop_cache(self) -> None:
        """This thread's, of up to 2 MB."""
        with suppress(StoreError):
            self.value("PRAGMA shrink_memory")

    def close(self) -> None:
        """This thread's connection."""
        if self._thread.connection:
            self._thread.connection.close()
            self._thread.connection = None

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        """A full or read-only disk refuses the usual connection. Reads then get one that lasts only for this once."""
        with self._errors_named():
            if self._thread.connection is None:
                with _opening:
                    try:
                        self._thread.connection = self._open("mode=rw", _PRAGMAS)
                    except sqlite3.Error as error:
                        if self._thread.has_write_lock or not error.sqlite_errorname.startswith(_UNWRITABLE):
                            raise
                        self._thread.connection = self._open_read_only()
                        with closing(self):
                            yield self._thread.connection
                        return
            yield self._thread.connection

    def _open_read_only(self) -> sqlite3.Connection:
        journal = Path(f"{self.path}-wal")
        has_journal = journal.exists() and journal.stat().st_size > 0
        return self._open("mode=ro&readonly_shm=1" if has_journal else "immutable=1", (), _ReadOnlyConnection)

    def _open(
        self, mode: str, pragmas: Sequence[str], kind: type[sqlite3.Connection] = sqlite3.Connection
    ) -> sqlite3.Connection:
        uri = f"{self.path.absolute().as_uri()}?{mode}"
        connection = sqlite3.connect(uri, timeout=self._patience_s, isolation_level=None, uri=True, factory=kind)
        try:
            for pragma in (*pragmas, "user_version"):  # the last reads the file, and so opens its journal
                connection.execute(f"PRAGMA {pragma}").fetchall()
        except sqlite3.Error:
            connection.close()
            raise
        connection.create_function("casefold", 1, str.casefold, deterministic=True)
        return connection

    @contextmanager
    def _errors_named(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise store_error(self.path, error) from error


class _ReadOnlyConnection(sqlite3.Connection):
    """One that is closed after each use, so its rows must be fetched at once."""


@contextmanager
def _within(connection: sqlite3.Connection, begin: str) -> Iterator[None]:
    if connection.in_transaction:
        yield
        return
    connection.execute(begin)
    with connection:
        yield


def _locked(path: Path, patience_s: float) -> int:
    """An open descriptor that holds the file's lock. The kernel frees it if the process dies."""
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o600)
    give_up_at = time.monotonic() + patience_s
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return descriptor
        except BlockingIOError:
            if time.monotonic() >= give_up_at:
                os.close(descriptor)
                raise TimeoutError from None
            time.sleep(_LOCK_POLL_S)
