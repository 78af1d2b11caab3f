"""What every page needs: the terminal, who is asking, and the two kinds of answer to a form."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from flask import Response, abort, current_app, g, jsonify, request

from edge.access.people import Person
from edge.daemon.wiring import Running
from edge.site.admin import Admin
from edge.site.state import State
from edge.web.sessions import Session, Sessions, Throttle

PAGE_ROWS = 50


@dataclass(frozen=True, slots=True)
class Console:
    state: State
    running: Running | None  # None under `lassogate console serve`
    sessions: Sessions = field(default_factory=Sessions)
    throttle: Throttle = field(default_factory=Throttle)


def console() -> Console:
    found: Console = current_app.extensions["console"]
    return found


def state() -> State:
    return console().state


def session() -> Session:
    found: Session = g.session
    return found


def by() -> str:
    return f"console {request.remote_addr}"


def admin() -> Admin:
    return state().admin(by())


def person_or_404(person_id: str) -> Person:
    return state().people.by_id(person_id) or abort(404, "This person is no longer enrolled.")


def number_in_url(key: str) -> int:
    return min(max(request.args.get(key, 0, int), 0), 2**53)


def go(url: str, *notice: str) -> Response:
    """On to another page, which shows the notice."""
    session().notice = notice
    return jsonify(go=url)


def stay(lines: Sequence[str], is_done: bool) -> Response:
    """The form keeps what was typed and chosen, and shows these lines."""
    response = jsonify(lines=lines)
    response.status_code = 200 if is_done else 422
    return response
