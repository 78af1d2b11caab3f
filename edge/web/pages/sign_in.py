"""Signing in and out."""

from contextlib import suppress
from functools import partial

from flask import Blueprint, Response, abort, jsonify, render_template, request, url_for

from edge.store.errors import StoreError
from edge.web.access import matches, password_hash
from edge.web.context import admin, console, state
from edge.web.guard import cookie_name
from edge.web.sessions import WINDOW_S

pages = Blueprint("sign_in", __name__)


@pages.get("/sign-in")
def form() -> str:
    return render_template("sign_in.html")


@pages.post("/sign-in")
def submit() -> Response:
    hashed = password_hash(state())
    is_right = console().throttle.attempt(str(request.remote_addr), partial(matches, hashed, request.form["password"]))
    if is_right is None:
        abort(429, f"Too many wrong passwords. Try again in {WINDOW_S // 60} minutes.")
    with suppress(StoreError):  # the owner must be able to see that the disk is full
        admin().record("signed in" if is_right else "wrong password")
    if not (is_right and hashed):
        abort(403, "That is not the password.")
    response, token = jsonify(go=url_for("live.page")), console().sessions.begin(hashed)
    response.set_cookie(cookie_name(), token, secure=state().config.console.uses_tls, httponly=True, samesite="Strict")
    return response


@pages.post("/sign-out")
def sign_out() -> Response:
    console().sessions.end(request.cookies[cookie_name()])
    response = jsonify(go=url_for(".form"))
    response.delete_cookie(cookie_name())
    return response
