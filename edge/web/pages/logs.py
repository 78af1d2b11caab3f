"""The event log and the record of changes, newest first."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from flask import Blueprint, render_template, request, url_for

from edge.access.events import ALARMS, Event, EventType
from edge.site.event_search import selection_of
from edge.store.changes import Change
from edge.web.context import PAGE_ROWS, number_in_url, state

pages = Blueprint("logs", __name__)


@pages.get("/events")
def events() -> str:
    kind, name, since, until = (request.args.get(key, "").strip() or None for key in ("type", "name", "since", "until"))
    types = list(ALARMS) if kind == "alarms" else [kind] if kind else []
    selection, log = selection_of(state(), types, name, since, until), state().events
    found = log.select(selection, 0, (number_in_url("before") or log.last_seq + 1) - 1, backwards=True)
    return _page("events.html", found, types=list(EventType), alarms=ALARMS)


@pages.get("/changes")
def changes() -> str:
    return _page("changes.html", state().changes.newest_first(number_in_url("before")))


def _page(template: str, found: Iterable[Event | Change], **more: object) -> str:
    rows, further = list(islice(found, PAGE_ROWS + 1)), None
    if len(rows) > PAGE_ROWS:
        filters: dict[str, Any] = {key: request.args.get(key) or None for key in ("type", "name", "since", "until")}
        further = url_for(str(request.endpoint), before=rows[PAGE_ROWS - 1].seq, **filters)
    return render_template(template, rows=rows[:PAGE_ROWS], further=further, **more)
