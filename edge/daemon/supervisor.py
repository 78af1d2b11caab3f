"""Runs each part of the daemon on a thread. A part that fails is started again, or the daemon ends with its error."""

import logging
import math
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from edge.access.events import EventType
from edge.errors import LassogateError
from edge.events.recorder import Recorder

Part = Callable[[threading.Event], None]  # it works until the event is set

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 1.0, 10.0
_REPEAT_ALARM_S = 3600.0
_PATIENCE_ON_STOP_S = 3.0  # a driver can hang in the kernel
_JOIN_POLL_S = 0.05

log = logging.getLogger(__name__)


class Supervisor:
    """The one owner of the daemon's threads."""

    def __init__(self, recorder: Recorder, stop: threading.Event) -> None:
        """`stop` ends the daemon."""
        self._recorder, self._stop = recorder, stop

    @contextmanager
    def running(self, parts: Mapping[str, Part], essential: bool = False) -> Iterator[None]:
        """Runs the parts, by name, for the length of the block.

        An `essential` part has state that a restart would lose. If it fails, the daemon is told to stop, and the
        error is raised at the end of the block.
        """
        finished = threading.Event()
        errors: list[Exception] = []

        def supervise(name: str, part: Part) -> None:
            if not essential:
                self._keep_running(name, part, finished)
            elif error := _run_once(part, finished):
                self._raise_alarm(name, error)
                errors.append(error)
                self._stop.set()

        threads = [threading.Thread(target=supervise, args=each, name=each[0], daemon=True) for each in parts.items()]
        for thread in threads:
            thread.start()
        try:
            yield
        except BaseException:
            self._stop.set()
            raise
        finally:
            finished.set()
            self._join(threads)
        if errors:
            raise errors[0]

    def _keep_running(self, name: str, part: Part, finished: threading.Event) -> None:
        pause_s = _FIRST_PAUSE_S
        alarmed_at: dict[str, float] = {}
        while error := _run_once(part, finished):
            if time.monotonic() - alarmed_at.get(_cause_of(error), -math.inf) > _REPEAT_ALARM_S:
                alarmed_at = {_cause_of(error): time.monotonic()}
                self._raise_alarm(name, error)
            if finished.wait(pause_s):
                return
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)

    def _raise_alarm(self, name: str, error: Exception) -> None:
        log.error("the part `%s` has failed: %s", name, _cause_of(error))
        self._recorder.report(EventType.PART_FAILED, reason=name, detail=_cause_of(error))

    def _join(self, threads: list[threading.Thread]) -> None:
        """After a recording, the parts may take their time. Once the daemon is told to stop, they may not."""
        give_up_at = math.inf
        for thread in threads:
            while thread.is_alive() and time.monotonic() < give_up_at:
                thread.join(_JOIN_POLL_S)
                if self._stop.is_set():
                    give_up_at = min(give_up_at, time.monotonic() + _PATIENCE_ON_STOP_S)


def _run_once(part: Part, finished: threading.Event) -> Exception | None:
    try:
        part(finished)
    except Exception as error:  # noqa: BLE001  (whatever it is, the supervisor decides)
        return error
    return None if finished.is_set() else LassogateError("it ended by itself")


def _cause_of(error: Exception) -> str:
    """An unforeseen error's own text could hold a name or a secret, so only its kind and place are given."""
    if isinstance(error, LassogateError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {Path(place.filename).name}, line {place.lineno}"
