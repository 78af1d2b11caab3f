"""The camera's view. Each viewer asks for the next picture once it has the last, so nothing queues for it."""

import base64

from flask import Blueprint, Response, jsonify, render_template, request, url_for

from edge.daemon import control_socket
from edge.web.context import admin, console, go, state

pages = Blueprint("live", __name__)


@pages.get("/")
def page() -> str:
    has_people, has_door = bool(state().people.search("", 1)), bool(state().config.door)
    return render_template("live.html", has_people=has_people, has_door=has_door, locked_down=state().locked_down)


@pages.get("/live")
def now() -> Response:
    running = console().running
    picture = running.view.picture() if running else None
    if picture is None:
        return jsonify(absence="No frames are arriving from the camera." if running else "The daemon is not running.")
    return jsonify(image=f"data:image/jpeg;base64,{base64.b64encode(picture.jpeg).decode()}", faces=picture.faces)


@pages.post("/lock-down")
def lock_down() -> Response:
    if request.form["active"] != "yes":
        admin().lock_down(False)
    elif warning := control_socket.lock_down(admin(), state().folder):
        return go(url_for(".page"), "The door is locked down.", warning)
    return go(url_for(".page"))
