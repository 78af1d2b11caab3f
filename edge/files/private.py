"""Files and folders that only their owner can read, written so that a power cut leaves the old or the new."""

import fcntl
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from edge.errors import LassogateError, UsageError


def check_not_shared(folder: Path) -> None:
    if folder.is_dir() and folder.stat().st_mode & stat.S_ISVTX:
        raise UsageError(f"{folder} is shared by all users, and cannot be made private; name a new folder in it")


def make_private_folder(folder: Path) -> None:
    check_not_shared(folder)
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)


def create_private(path: Path, content: bytes) -> None:
    """One that exists is kept."""
    if not path.exists():
        with replacing(path) as file:
            file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not an ordinary file")
    try:
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    except OSError as error:
        raise LassogateError(f"cannot write {path}: {error.strerror}") from error
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
        sync_folder(path.parent)
    finally:
        Path(draft).unlink(missing_ok=True)


@contextmanager
def folder_locked(folder: Path) -> Iterator[None]:
    """Waits for whoever else is replacing a file in it. The file cannot hold the lock, since it is replaced."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
