"""Enrolling at the camera, or from uploads."""

from flask import Blueprint, Response, abort, jsonify, render_template, request, url_for

from edge.access.people import Person, clean_name
from edge.enrolment.enrolment import Terms
from edge.enrolment.uploads import Task, Upload, work_on
from edge.errors import LassogateError, UsageError
from edge.web.context import admin, by, console, go, session, state, stay
from edge.web.guard import MAX_UPLOADS

pages = Blueprint("enrol", __name__, url_prefix="/enrol")
_CONSENT = "confirmed in the console"


@pages.get("")
def page() -> str:
    person = state().people.by_id(request.args.get("person", ""))
    return render_template("enrol.html", person=person, groups=state().groups.all(), lists=state().watch_lists.all())


@pages.post("/camera")
def camera() -> Response:
    running = console().running or abort(409, "The daemon is not running, so there is no camera.")
    (name, terms), asker = _who(), session()

    def done(added: int, obstacle: str | None) -> None:
        asker.enrolment = {"name": name, "added": added, "obstacle": obstacle}

    asker.enrolment = None
    running.enrolment.request(name, terms, by(), done)
    return jsonify(follow=url_for(".progress"))


@pages.get("/camera")
def progress() -> Response:
    running, ended = console().running, session().enrolment
    if ended is None:
        share, hint = (running and running.enrolment.guidance) or (1, "one moment")
        return jsonify(follow=url_for(".progress"), share=share, lines=[hint.capitalize()])
    if ended["obstacle"]:
        raise LassogateError(f"not enrolled: {ended['obstacle']}")
    return _to_person(str(ended["name"]), f"Faces added for {ended['name']}: {ended['added']}")


@pages.post("/upload")
def upload() -> Response:
    (name, terms), files = _who(), uploads("files")
    if not files:
        raise UsageError("choose one or more photos first")
    outcome = work_on(state(), Task(by(), name, terms), files)
    return _to_person(name, *outcome.lines) if outcome.is_done else stay(outcome.lines, is_done=False)


def uploads(key: str) -> list[Upload]:
    files = [(file.filename, file.stream) for file in request.files.getlist(key) if file.filename]
    return files if len(files) <= MAX_UPLOADS else abort(413)


def _who() -> tuple[str, Terms]:
    state().check_owned()
    form = request.form
    name = clean_name(form["name"])
    person = state().people.by_name(name)
    if (person.id if person else "") != form["person_id"]:  # or a namesake would inherit somebody's access
        raise UsageError(
            f"{name} is enrolled already; add faces from their page" if person else "they have been removed"
        )
    lists = tuple(filter(str.strip, form.getlist("watch_list")))
    wanted = admin().checked(Person("", name, "allowed" in form, lists, 0, "", tuple(form.getlist("group"))))
    consent = _CONSENT if "consent" in form else None
    return name, Terms(wanted.allowed, wanted.watch_lists, "force" in form, wanted.groups, consent)


def _to_person(name: str, *notice: str) -> Response:
    return go(url_for("people.page", person_id=state().people.require(name).id), *notice)
