"""The list of people, and each one's page."""

import tempfile
from dataclasses import replace
from itertools import islice

from flask import Blueprint, Response, abort, render_template, request, send_file, url_for

from edge.access.schedule import day_of
from edge.errors import LassogateError
from edge.site.person_export import export_person
from edge.store.faces import jpeg_of
from edge.web.context import PAGE_ROWS, admin, by, go, number_in_url, person_or_404, state

pages = Blueprint("people", __name__, url_prefix="/people")


@pages.get("")
def index() -> str:
    text, start = request.args.get("q", "").strip(), number_in_url("start")
    found = state().people.search(text, PAGE_ROWS + 1, start)
    further = url_for(".index", q=text, start=start + PAGE_ROWS) if len(found) > PAGE_ROWS else None
    return render_template("people.html", people=found[:PAGE_ROWS], total=state().people.count(), further=further)


@pages.get("/<person_id>")
def page(person_id: str) -> str:
    with state().database.snapshot():
        person = person_or_404(person_id)
        return render_template(
            "person.html",
            person=person,
            stamp=state().shared.stamp_of(person_id).hex(),
            denial=state().rules.denial_for(person),
            face_ids=state().faces.of(person_id),
            groups=state().groups.all(),
            watch_lists=state().watch_lists.all(),
            changes=list(islice(state().changes.newest_first(person_id=person_id), 10)),
        )


@pages.get("/<person_id>/faces/<int:face_id>.jpg")
def face(person_id: str, face_id: int) -> Response:
    return Response(jpeg_of(state().faces.packed_of(person_id).get(face_id) or abort(404)), mimetype="image/jpeg")


@pages.post("/<person_id>")
def save(person_id: str) -> Response:
    form = request.form
    days = {key: day_of(form[key]).isoformat() if form[key] else None for key in ("valid_from", "valid_until")}
    with state().database.transaction():
        old = person_or_404(person_id)
        if form["stamp"] != state().shared.stamp_of(person_id).hex():  # or an old page would undo a suspension
            raise LassogateError("this person has changed since the page was loaded; reload it")
        new = replace(
            old,
            allowed="allowed" in form,
            suspended="suspended" in form,
            groups=tuple(form.getlist("group")),
            watch_lists=tuple(filter(str.strip, form.getlist("watch_list"))),
            valid_from=days["valid_from"],
            valid_until=days["valid_until"],
            consent=form["consent"].strip() or None,
        )
        admin().rename(admin().set_terms(new), form["name"])
    return go(url_for(".page", person_id=person_id), "Saved.")


@pages.post("/<person_id>/cards")
def add_card(person_id: str) -> Response:
    admin().add_card(person_or_404(person_id), request.form["number"])
    return go(url_for(".page", person_id=person_id), "The card was added.")


@pages.post("/<person_id>/cards/remove")
def remove_cards(person_id: str) -> Response:
    admin().remove_cards(person_or_404(person_id))
    return go(url_for(".page", person_id=person_id), "Their cards were taken away.")


@pages.get("/<person_id>/data.zip")
def data(person_id: str) -> Response:
    person, file = person_or_404(person_id), tempfile.TemporaryFile(dir=state().folder)  # noqa: SIM115  (closed once sent)
    export_person(state(), person, file, by())
    file.seek(0)
    return send_file(file, "application/zip", as_attachment=True, download_name=f"{person.id}.zip")


@pages.post("/<person_id>/remove")
def remove(person_id: str) -> Response:
    notes = admin().remove(person := person_or_404(person_id))
    return go(url_for(".index"), f"Removed {person.name}.", *notes)


@pages.post("/<person_id>/erase")
def erase(person_id: str) -> Response:
    notes = admin().erase(person_or_404(person_id).name)
    return go(url_for(".index"), "Erased.", *notes)
