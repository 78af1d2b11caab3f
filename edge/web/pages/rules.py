"""Groups with their hours and doors, holidays, and watch lists."""

from flask import Blueprint, Response, render_template, request, url_for

from edge.access.people import SEVERITIES, clean_name
from edge.access.schedule import Group, day_of
from edge.errors import UsageError
from edge.web.context import admin, go, state

pages = Blueprint("rules", __name__, url_prefix="/rules")


@pages.get("")
def page() -> str:
    groups, holidays, lists = state().groups, state().holidays.all(), state().watch_lists.all()
    return render_template(
        "rules.html", groups=groups.all(), sizes=groups.sizes(), holidays=holidays, lists=lists, severities=SEVERITIES
    )


@pages.post("/groups")
def set_group() -> Response:
    form = request.form
    if "is_new" in form and state().groups.by_name(clean_name(form["name"])):
        raise UsageError("there is a group of this name already")
    hours, doors = filter(str.strip, form["hours"].splitlines()), form["doors"].replace(",", " ").split()
    zone = form["time_zone"].strip() or None
    return _saved(admin().set_group(Group(form["name"], tuple(hours), "on_holidays" in form, zone, tuple(doors))).name)


@pages.post("/groups/remove")
def remove_group() -> Response:
    admin().remove_group(request.form["name"])
    return go(url_for(".page"), "The group was removed.")


@pages.post("/holidays")
def add_holiday() -> Response:
    form = request.form
    admin().add_holiday(day_of(form["first"]), day_of(form["last"] or form["first"]), form["name"] or "Holiday")
    return _saved("the holiday")


@pages.post("/holidays/remove")
def remove_holiday() -> Response:
    admin().remove_holiday(day_of(request.form["first"]))
    return go(url_for(".page"), "The holiday was removed.")


@pages.post("/watch-lists")
def set_watch_list() -> Response:
    admin().set_severity(request.form["name"], request.form["severity"])
    return _saved(request.form["name"])


def _saved(what: str) -> Response:
    return go(url_for(".page"), f"Saved {what}.")
