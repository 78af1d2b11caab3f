"""What every request must pass before any page sees it, and before its body is read."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from flask import Response, abort, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from edge.web.access import host_names, password_hash
from edge.web.context import console, state

MAX_FORM_BYTES, MAX_UPLOAD_BYTES, MAX_UPLOADS = 2**16, 200 * 2**20, 200
_OPEN_TO_ALL = {"static", "sign_in.form", "sign_in.submit", "kiosk.page", "kiosk.now"}
_TAKING_UPLOADS = {"enrol.upload", "roster.upload"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'; object-src 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def cookie_name() -> str:
    return f"lassogate-{state().config.console.port}"  # browsers share cookies between ports


def check_request() -> ResponseReturnValue | None:
    session = g.session = console().sessions.find(request.cookies.get(cookie_name(), ""), password_hash(state()))
    has_token = bool(session) and hmac.compare_digest(
        request.headers.get("X-CSRF-Token", "").encode(), g.session.csrf_token.encode()
    )
    _check_size(may_upload=has_token and request.endpoint in _TAKING_UPLOADS)
    if not _is_own_host(request.host):
        abort(400, "The console does not go by this name. Use its address, or add the name to console.names.")
    is_reading = request.method in ("GET", "HEAD")
    if not is_reading and request.origin and request.origin.partition("://")[2] != request.headers.get("Host"):
        abort(403, "This request came from another site.")
    if request.endpoint in _OPEN_TO_ALL:
        return None
    if not session:
        if is_reading and request.accept_mimetypes.best != "application/json":
            return redirect(url_for("sign_in.form"))
        abort(401, "Please sign in again.")
    if not (is_reading or has_token):
        abort(403, "This page is out of date. Reload it.")
    return None


def add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"  # no face or name stays in the browser's cache
    if response.status_code >= 400 and (request.content_length or 0) > MAX_FORM_BYTES:
        response.status_code = 413  # after any other status, cheroot reads the rest of the body into memory
    return response


def _check_size(may_upload: bool) -> None:
    request.max_content_length = MAX_UPLOAD_BYTES if may_upload else MAX_FORM_BYTES
    request.max_form_parts = MAX_UPLOADS + 250
    if "Transfer-Encoding" in request.headers or (request.content_length or 0) > request.max_content_length:
        abort(413)


def _is_own_host(host: str) -> bool:
    """Another site can point a name of its own at this device, but it cannot be the origin of an address."""
    config = state().config.console
    try:
        name = (urlsplit(f"//{host}").hostname or "").rstrip(".")
        return name in host_names(config) or ipaddress.ip_address(name).is_loopback or not config.is_on_loopback
    except ValueError:
        return False
