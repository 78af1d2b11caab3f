"""The folder in which a backup or a restore works on a copy of the store."""

import fcntl
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_UNFINISHED, _LOCK = "unfinished", "unfinished.lock"


@contextmanager
def scratch_in(state_folder: Path) -> Iterator[Path]:
    """Not in /tmp, which may be memory."""
    try:
        with _lock_file(state_folder) as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            (state_folder / _UNFINISHED).mkdir(0o700, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=state_folder / _UNFINISHED) as scratch:
                yield Path(scratch)
    finally:
        clear_abandoned(state_folder)


def clear_abandoned(state_folder: Path) -> None:
    """Deletes the copies that a killed backup or restore has left. While one is under way, it does nothing."""
    if (state_folder / _UNFINISHED).exists():
        with suppress(OSError), _lock_file(state_folder) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(state_folder / _UNFINISHED)


def _lock_file(state_folder: Path) -> IO[str]:
    (state_folder / _LOCK).touch(0o600)
    return (state_folder / _LOCK).open()
