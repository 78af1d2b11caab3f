"""The HTTP server: a few threads of the daemon's own process."""

import logging
import socket
import ssl
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from cheroot.server import HTTPConnection
from cheroot.ssl.builtin import BuiltinSSLAdapter
from cheroot.wsgi import Server

from edge.daemon.wiring import Running
from edge.errors import LassogateError
from edge.site.state import CERTIFICATE_FILE, State
from edge.web.app import create_app

_THREADS, _MOST_WAITING = 4, 64
_SILENCE_S = 5
_MOST_HEADER_BYTES = 2**15
# The frame loop lets go of Python's lock dozens of times a frame. By default it would wait 5 ms for it each time.
_SWITCH_INTERVAL_S = 0.0002

log = logging.getLogger(__name__)


class _Tls(BuiltinSSLAdapter):
    def wrap(self, sock: socket.socket) -> tuple[ssl.SSLSocket, dict[str, str]]:
        """cheroot would shake hands on its one accepting thread, where a silent client stops all others."""
        wrapped = self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        return wrapped, {"wsgi.url_scheme": "https"}


class _Connection(HTTPConnection):
    _is_new = True

    def communicate(self) -> bool:
        """Browsers open connections that they may never use. Each waits for its first request without a thread."""
        was_new, self._is_new = self._is_new, False
        if not (was_new and self.server.can_add_keepalive_connection):
            return bool(super().communicate())  # type: ignore[no-untyped-call]
        try:
            if isinstance(self.socket, ssl.SSLSocket):
                self.socket.do_handshake()
        except OSError:
            return False
        return True


class _Server(Server):
    ConnectionClass, keep_alive_conn_limit = _Connection, _MOST_WAITING
    max_request_header_size = _MOST_HEADER_BYTES

    def error_log(self, msg: str = "", *_: Any, **__: Any) -> None:
        log.debug("%s", msg)  # every browser that doubts the certificate causes one


class ConsoleServer:
    """The console's server, which serves from its construction until it is closed."""

    def __init__(self, state: State, running: Running | None) -> None:
        config = state.config.console
        self._server = _Server(
            (config.listen, config.port),
            create_app(state, running),
            _THREADS,
            server_name="lassogate",
            request_queue_size=_MOST_WAITING,
            timeout=_SILENCE_S,
            shutdown_timeout=1,
            accepted_queue_size=_MOST_WAITING,
            accepted_queue_timeout=0,
        )
        self._certificate = config.cert_file or str(state.folder / CERTIFICATE_FILE)
        self._key = config.key_file or self._certificate
        try:
            if config.uses_tls:
                self._server.ssl_adapter = self._tls()
        except OSError as error:
            remedy = "check [console]" if config.cert_file else "`lassogate console password` makes one"
            message = f"cannot load the certificate {self._certificate} ({error.strerror}); {remedy}"
            raise LassogateError(message) from error
        try:
            # Its threads inherit this one's being a daemon, so a stuck request cannot keep the process alive.
            self._server.prepare()
        except OSError as error:
            raise LassogateError(f"cannot listen on {config.listen}, port {config.port} ({error})") from error
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        self._thread = threading.Thread(target=self._server.serve, name="console server", daemon=True)
        self._thread.start()

    @property
    def is_serving(self) -> bool:
        return self._thread.is_alive()

    def reload_certificate(self) -> None:
        """New connections get the certificate that is in the file now, and nobody is signed out."""
        with suppress(OSError):  # it may be half written; the old one then serves until the next call
            if self._server.ssl_adapter and Path(self._certificate).stat().st_mtime_ns != self._certificate_time:
                self._server.ssl_adapter = self._tls()

    def close(self) -> None:
        self._server.stop()

    def _tls(self) -> _Tls:
        changed_at = Path(self._certificate).stat().st_mtime_ns
        tls = _Tls(self._certificate, self._key, private_key_password="")
        self._certificate_time = changed_at
        return tls
