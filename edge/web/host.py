"""Runs the console for as long as a password is set. Until then, none of it is even loaded."""

import logging
import threading
from contextlib import suppress

from edge.daemon.wiring import Running
from edge.errors import LassogateError
from edge.gallery.memory import resident_mb
from edge.site.state import State
from edge.store.database import StoreError
from edge.web.access import console_urls, password_hash

_POLL_S, _RETRY_S = 0.5, 10.0
_ROOM_MB = 40

log = logging.getLogger(__name__)


def host_console(state: State, running: Running | None, finished: threading.Event) -> None:
    """A console that cannot start is no reason to stop the door."""
    complaint = ""
    while True:
        try:
            if password_hash(state):
                serve(state, running, finished)
            pause_s = _POLL_S
        except Exception as error:  # noqa: BLE001
            if str(error) != complaint:
                log.error("the console is off: %s", error)
            complaint, pause_s = str(error), _RETRY_S
        if finished.wait(pause_s):
            return


def serve(state: State, running: Running | None, finished: threading.Event) -> None:
    """Until the password is taken away."""
    if running and resident_mb() + _ROOM_MB > state.config.memory.limit_mb:
        raise LassogateError(f"it needs {_ROOM_MB} MB to spare; raise memory.limit_mb")
    from edge.web.server import serving

    with serving(state, running):
        log.info("the console is at %s", " and ".join(console_urls(state.config.console)))
        while not finished.wait(_POLL_S):
            with suppress(StoreError):
                if not password_hash(state):
                    return
