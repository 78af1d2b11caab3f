"""Work that may have to wait for the disk, done in order on behalf of threads that must not."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress

_MOST_WAITING = 100
_TICK_S = 0.1


class JobQueue:
    """A queue of jobs, and the loop of the one thread that does them."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()

    @property
    def is_full(self) -> bool:
        """Whether work from outside should be turned away."""
        return self._jobs.qsize() >= _MOST_WAITING

    def submit(self, job: Callable[[], object]) -> None:
        self._jobs.put(job)

    def run(self, finished: threading.Event, when_idle: Callable[[], None] = lambda: None) -> None:
        """Jobs that were submitted before `finished` was set are still done."""
        while not (finished.is_set() and self._jobs.empty()):
            with suppress(queue.Empty):
                self._jobs.get(timeout=_TICK_S)()
            if self._jobs.empty():
                when_idle()
