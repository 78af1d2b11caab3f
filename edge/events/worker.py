"""Threads that the daemon cannot do without."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from edge.store.database import StoreError

_JOIN_S = 5.0
_TICK_S = 0.2

log = logging.getLogger(__name__)


class Worker:
    """If it fails, it sets `stop`, and `close` raises its error."""

    def __init__(self, name: str, work: Callable[[threading.Event], None], stop: threading.Event) -> None:
        """`work` returns once the event that it is given is set."""
        self._work, self._stop, self._closing = work, stop, threading.Event()
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_JOIN_S)
        if self._error:
            raise self._error

    def _run(self) -> None:
        try:
            self._work(self._closing)
        except Exception as error:  # noqa: BLE001  (raised again by `close`)
            self._error = error
            self._stop.set()


class JobQueue:
    """Work that waits for the disk, on behalf of threads that must not."""

    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._regular: list[tuple[float, Callable[[], object]]] = []

    @property
    def waiting(self) -> int:
        return self._queue.qsize()

    def submit(self, errand: Callable[[], object]) -> None:
        self._queue.put(errand)

    def every(self, interval_s: float, errand: Callable[[], object]) -> None:
        """Call before `run`."""
        self._regular.append((interval_s, errand))

    def run(self, closing: threading.Event) -> None:
        due = [0.0] * len(self._regular)
        while not (closing.is_set() and self._queue.empty()):
            for index, (interval_s, errand) in enumerate(self._regular):
                if time.monotonic() >= due[index]:
                    due[index] = time.monotonic() + interval_s
                    self._do(errand)
            with suppress(queue.Empty):
                self._do(self._queue.get(timeout=_TICK_S))

    def _do(self, errand: Callable[[], object]) -> None:
        try:
            errand()
        except StoreError as error:
            log.error("%s", error)
