"""Puts the pages together behind the guard."""

import tempfile
from typing import IO, Any

from flask import Flask, Request, g, jsonify, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from edge.access.schedule import wall_time, zone_named
from edge.daemon.wiring import Running
from edge.errors import LassogateError
from edge.site.state import State
from edge.web import guard
from edge.web.context import Console, state
from edge.web.pages import enrol, health, kiosk, live, logs, people, roster, rules, sign_in

_TOO_LARGE = f"Too much at once: the limits are {guard.MAX_UPLOADS} files and {guard.MAX_UPLOAD_BYTES // 2**20} MB."


class _Request(Request):
    def _get_file_stream(self, *_: Any, **__: Any) -> IO[bytes]:
        """Not in memory, which /tmp may be too. Having no name, it is gone even after a crash."""
        return tempfile.TemporaryFile(dir=state().folder)


def create_app(terminal: State, running: Running | None) -> Flask:
    app = Flask(__package__)
    app.request_class, app.extensions["console"] = _Request, Console(terminal, running)
    app.before_request(guard.check_request)
    app.teardown_request(lambda _: terminal.database.drop_cache())
    app.after_request(guard.add_headers)
    for part in (sign_in, live, people, enrol, roster, rules, logs, health, kiosk):
        app.register_blueprint(part.pages)
    app.register_error_handler(HTTPException, _refusal)
    app.register_error_handler(LassogateError, _refusal)
    zone = zone_named(terminal.config.clock.time_zone)
    app.add_template_filter(lambda time: wall_time(time, zone), "local")
    app.add_template_filter(lambda word: str(word).replace("_", " "), "words")
    app.add_template_global(_take_notice, "take_notice")
    app.context_processor(lambda: {"device": terminal.config.device, "owner": terminal.following})
    return app


def _take_notice() -> tuple[str, ...]:
    notice, g.session.notice = tuple(g.session.notice), ()
    return notice


def _refusal(error: Exception) -> ResponseReturnValue:
    status, text = 422, str(error)
    if isinstance(error, HTTPException):
        status, text = error.code or 500, _TOO_LARGE if error.code == 413 else str(error.description)
    text = text[:1].upper() + text[1:]
    if request.method == "GET" and request.accept_mimetypes.best != "application/json":
        return render_template("refusal.html", text=text), status
    return jsonify(lines=[text]), status
