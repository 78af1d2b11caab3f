"""Runs the console for as long as a password is set. Until then, none of it is even loaded."""

import logging
import threading
import time
from contextlib import closing

from edge.access.allowance import Allowance
from edge.daemon.wiring import Running
from edge.errors import LassogateError
from edge.gallery.memory import resident_mb
from edge.site.state import State
from edge.web.access import console_urls, password_hash

_POLL_S = 0.5
_CERTIFICATE_INTERVAL_S = 10.0
_ROOM_MB = 40

log = logging.getLogger(__name__)


def host_console(state: State, running: Running | None, finished: threading.Event) -> None:
    while not finished.is_set():
        if password_hash(state):
            serve(state, running, finished)
        finished.wait(_POLL_S)


def serve(state: State, running: Running | None, finished: threading.Event) -> None:
    """Until the password is taken away."""
    if running and resident_mb() + _ROOM_MB > state.config.memory.limit_mb:
        raise LassogateError(f"the console needs {_ROOM_MB} MB to spare; raise memory.limit_mb")
    from edge.web.certificate import renew_certificate
    from edge.web.server import ConsoleServer

    renewals = Allowance(1, _CERTIFICATE_INTERVAL_S)
    renew_certificate(state)
    with closing(ConsoleServer(state, running)) as server:
        log.info("the console is at %s", " and ".join(console_urls(state.config.console)))
        while not finished.wait(_POLL_S) and password_hash(state):
            if not server.is_serving:
                raise LassogateError("the console's server has stopped")
            if renewals.take(time.monotonic()):
                renew_certificate(state)
                server.reload_certificate()
