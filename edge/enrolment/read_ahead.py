"""Works through files on several threads, a little ahead of whoever uses the results in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from edge.vision.network import copies_allowed

_Result = TypeVar("_Result")
_AHEAD = 8  # for each worker


def read_ahead(
    read: Callable[[Path], _Result], paths: Iterable[Path], workers: int
) -> Generator[Future[_Result], None, None]:
    """Threads are enough, since nearly all the time goes to libraries that let go of Python's lock."""
    pool, waiting = ThreadPoolExecutor(max(workers, 1)), deque[Future[_Result]]()
    with copies_allowed(workers):
        try:
            for path in paths:
                waiting.append(pool.submit(read, path))
                if len(waiting) > _AHEAD * workers:
                    yield waiting.popleft()
            yield from waiting
        finally:
            pool.shutdown(cancel_futures=True)
