"""The terminal's condition."""

from flask import Blueprint, render_template

from edge.daemon import checks
from edge.web.context import console, state

pages = Blueprint("health", __name__)


@pages.get("/health")
def page() -> str:
    running = console().running
    vitals = running.vitals() if running else None
    findings = checks.check_running(state(), vitals) if vitals else [checks.NOT_RUNNING]
    findings += [*checks.check_log(state()), checks.check_clock(state()), checks.check_disk(state())]
    counts = {"people": state().people.count(), "without_consent": state().people.count_without_consent()}
    return render_template("health.html", findings=findings, status=vitals and vitals.status, **counts)
