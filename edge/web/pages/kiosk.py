"""The screen that visitors see. Its token opens nothing else, and stays in the link's fragment, out of any log."""

from flask import Blueprint, Response, abort, jsonify, render_template, request, url_for

from edge.web.access import is_kiosk_token, new_kiosk_token
from edge.web.context import admin, console, state, stay

pages = Blueprint("kiosk", __name__)


@pages.get("/kiosk")
def page() -> str:
    return render_template("kiosk.html")


@pages.get("/kiosk/now")
def now() -> Response:
    if not is_kiosk_token(state(), request.headers.get("Authorization", "").removeprefix("Bearer ")):
        abort(403, "This kiosk's link is not valid.")
    running = console().running or abort(503, "The daemon is not running.")
    return jsonify(running.view.for_visitor())


@pages.post("/kiosk/link")
def new_link() -> Response:
    link = f"{request.origin or request.host_url.rstrip('/')}{url_for('.page')}#{new_kiosk_token(state(), admin())}"
    return stay(["Open this on the kiosk. It is shown only now.", link], is_done=True)
