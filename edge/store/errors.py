"""What can go wrong with a database file, in words that name the cause."""

import os
import sqlite3
from enum import StrEnum
from pathlib import Path

from edge.errors import LassogateError

_FULL_BYTES = 2**16  # with less room than this, SQLite cannot even open a file


class Cause(StrEnum):
    DISK_FULL = "disk_full"
    READ_ONLY = "read_only"
    LOCKED = "locked"
    DAMAGED = "damaged"
    OTHER = "cannot_write"


_IN_WORDS = {
    Cause.DISK_FULL: "the disk is full",
    Cause.READ_ONLY: "the disk is read-only",
    Cause.LOCKED: "another program has kept it locked",
}


class StoreError(LassogateError):
    """A database, or something in it, cannot be read or written."""

    def __init__(self, message: str, cause: Cause = Cause.OTHER) -> None:
        super().__init__(message)
        self.cause = cause


def store_error(path: Path, error: sqlite3.Error | OSError) -> StoreError:
    cause = _cause_of(path, error)
    return StoreError(f"{path}: {_IN_WORDS.get(cause, error)}", cause)


def _cause_of(path: Path, error: sqlite3.Error | OSError) -> Cause:
    code = getattr(error, "sqlite_errorname", "")
    if code.startswith("SQLITE_BUSY") or isinstance(error, TimeoutError):
        return Cause.LOCKED
    if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return Cause.DAMAGED
    if code == "SQLITE_FULL":
        return Cause.DISK_FULL
    # SQLite reports most failures of the disk as "disk I/O error", so the disk itself is asked.
    try:
        disk = os.statvfs(path.parent)
    except OSError:
        return Cause.OTHER
    if disk.f_flag & os.ST_RDONLY:
        return Cause.READ_ONLY
    return Cause.DISK_FULL if disk.f_bavail * disk.f_frsize < _FULL_BYTES else Cause.OTHER
