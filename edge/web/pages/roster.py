"""The roster as a spreadsheet."""

import io

from flask import Blueprint, Response, render_template, request, send_file

from edge.enrolment.roster_file.days import ORDERS
from edge.enrolment.roster_file.exporting import export_roster
from edge.enrolment.roster_file.importing import Options
from edge.enrolment.uploads import Task, work_on
from edge.errors import UsageError
from edge.web.context import by, state, stay
from edge.web.pages.enrol import uploads

pages = Blueprint("roster", __name__)


@pages.get("/roster")
def page() -> str:
    return render_template("roster.html")


@pages.get("/roster.csv")
def download() -> Response:
    export_roster(state(), file := io.BytesIO(), by(), with_cards="cards" in request.args)
    file.seek(0)
    return send_file(file, "text/csv", as_attachment=True, download_name="roster.csv")


@pages.post("/roster")
def upload() -> Response:
    form, roster = request.form, uploads("roster")
    if len(roster) != 1:
        raise UsageError("choose a CSV file first")
    order, ignored = form["dates"] if form["dates"] in ORDERS else None, tuple(form["ignore"].split(","))
    options = Options(form["action"] != "import", form["encoding"].strip() or "utf-8", order, ignored, most_workers=1)
    outcome = work_on(state(), Task(by(), options=options), [*roster, *uploads("photos")])
    return stay(outcome.lines, outcome.is_done)
