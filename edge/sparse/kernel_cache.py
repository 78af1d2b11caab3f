"""Guards numba's cache. It is written without fsync and read without checks, so after a power cut a damaged
file would raise, crash, or run as wrong machine code."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge.sparse import algebra, lars, working_sets


@contextmanager
def checked_cache() -> Iterator[None]:
    """Load or compile the kernel inside. Files that are not as the last such use left them are deleted first."""
    stats = getattr(working_sets.solve, "stats", None)
    if stats is None:  # NUMBA_DISABLE_JIT
        yield
        return
    folder = Path(stats.cache_path)
    seal, lock = folder / "kernel.sha256", os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        sealed = seal.read_bytes() if seal.exists() else b""
        if sealed != _digest(folder):
            for path in _files(folder):
                path.unlink()
        yield
        if sealed != (digest := _digest(folder)):
            with suppress(OSError):  # on a full disk, the next start compiles again
                seal.write_bytes(digest)
    finally:
        os.close(lock)


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.nb[ic]"))


def _digest(folder: Path) -> bytes:
    """Of the sources too, since numba does not notice an edit to a callee in another file."""
    digest = hashlib.sha256()
    for path in (*(Path(str(module.__file__)) for module in (algebra, lars, working_sets)), *_files(folder)):
        digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest().encode()
