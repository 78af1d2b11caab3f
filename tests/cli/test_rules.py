import csv
import io
import json
import subprocess
import sys

import pytest

from edge.access.events import Event, EventType

NAMES = ["J.R. Doe", "Zoë", "李明", "a/b", "+", "#", "unknown", "=1+1", 'x\' OR "1", --']


def test_terms_are_set_shown_and_taken_back(lassogate, state, orl):
    lassogate("groups", "set", "Night's shift", "--hours", "sat 22:00-06:00", "--hours", "sun 1:00-2:00")
    lassogate("enroll", "A", orl[0][0], "--group", "Night's shift", "--watch", "x")
    lassogate("groups", "set", "Night's shift", "--on-holidays", "--time-zone", "Asia/Tokyo")
    lassogate("watchlists", "set", "y", "--severity", "critical")
    assert "no: watch_listed" in lassogate("people", "set", "A", "--watch", "y", "--until", "2027-03-01").out
    (group,) = lassogate("groups", "list", "--json").json
    assert (len(group["hours"]), group["on_holidays"], group["time_zone"]) == (2, True, "Asia/Tokyo")
    person = lassogate("people", "show", "A", "--json").json
    assert (person["groups"], person["valid_until"]) == (["Night's shift"], "2027-03-01")
    assert (state.watch_lists.gravest(["x"]), state.watch_lists.gravest(person["watch_lists"])) == (
        "warning",
        "critical",
    )
    lassogate("groups", "remove", "Night's shift")
    assert "no: not_allowed" in lassogate("people", "set", "A", "--no-watch", "x", "--no-watch", "y").out
    assert lassogate("people", "set", "A", "--allow", "--until", "none").out.split()[-1] == "yes"
    lassogate("holidays", "add", "2027-12-24", "2027-12-26", "--name", "Weihnachten")
    assert lassogate("holidays", "list", "--json").json[0]["last"] == "2027-12-26"
    assert lassogate("holidays", "remove", "2027-12-24").status == 0 and not state.holidays.all()


def test_a_card_has_one_holder_and_goes_with_them(lassogate, state):
    first, _ = state.people.add("A"), state.people.add("B")
    lassogate("cards", "add", "A", "04:a2 ff")
    lassogate("cards", "add", "A", "0042")
    lassogate("cards", "add", "B", "04A2FF").assert_one_line(1, "somebody else")
    assert lassogate("cards", "remove", "A", "0042").status == 0
    assert (state.cards.holder("04A2FF"), state.cards.holder("0042")) == (first, None)
    lassogate("people", "remove", "A")
    assert state.cards.holder("04A2FF") is None


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("groups set g", 2, "needs --hours"),
        ("groups set g --hours always", 2, "cannot read the hours"),
        ("people set A --group g", 1, "no group named 'g'"),
        ("people set A --no-group g", 2, "not in 'g'"),
        ("people set A --until 01/02/2027", 2, "year-month-day"),
        ("people set A --from 2027-02-02 --until 2027-02-01", 2, "before the first"),
        ("enroll A x.jpg --group g", 1, "no group named"),
        ("holidays remove 2027-01-01", 1, "no holiday"),
        ("cards add A 12", 2, "4 to 64"),
        ("cards remove A", 1, "no such card"),
        ("events --since yesterday", 2, "cannot read the time"),
        ("send unlock", 2, "--key-file"),
    ],
)
def test_a_mistake_is_one_line(lassogate, state, command, status, cause):
    state.people.add("A")
    lassogate(*command.split()).assert_one_line(status, cause)


def logged(state, time, kind=EventType.GRANTED, **fields):
    state.events.append(Event(id="id", time=time + ":00.000Z", device="door", event_type=kind, **fields))


def test_events_are_filtered_by_local_days_types_and_people(lassogate, state):
    (state.folder / "config.toml").write_text('[clock]\ntime_zone = "Europe/Berlin"')
    renamed, gone = state.people.add("Old name"), state.people.add("Gone")
    state.people.rename(renamed, "A")
    state.people.remove(gone)
    logged(state, "2027-01-01T22:59", name="Old name", person_id=renamed)
    logged(state, "2027-01-01T23:00", EventType.DENIED, name="Gone", person_id=gone, reason="expired")
    logged(state, "2027-01-02T22:59", EventType.TAMPER)
    logged(state, "2027-01-02T23:00")

    def numbers(options):
        return [event["seq"] for event in lassogate("events", "--json", *options.split()).lines]

    assert numbers("--since 2027-01-02 --until 2027-01-02") == [2, 3]
    assert numbers("--since 2027-01-02T22:59Z") == [3, 4]
    assert (numbers("--name A"), numbers("--name Gone")) == ([1], [2])
    assert (numbers("--alarms --type denied"), numbers("--type granted --last 1")) == ([2, 3], [4])
    assert "2027-01-02 00:00:00  denied             Gone (expired)" in lassogate("events").out


def test_names_survive_both_exports_and_none_is_a_formula(lassogate, state):
    for name in NAMES:
        logged(state, "2027-01-01T00:00", name=name, person_id=state.people.add(name))
    assert [event["name"] for event in lassogate("events", "--json").lines] == NAMES
    text = lassogate("events", "--csv").out
    rows = list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))
    assert text[0] == "\ufeff" and [row["name"] for row in rows] == ["'" * (name[0] in "+=") + name for name in NAMES]


def test_following(state):
    logged(state, "2027-01-01T00:00")
    with subprocess.Popen([sys.executable, "-m", "edge", "events", "--json", "-f"], stdout=subprocess.PIPE) as events:
        try:
            for seq in (1, 2):
                assert json.loads(events.stdout.readline())["seq"] == seq
                logged(state, "2027-01-01T00:00")
        finally:
            events.kill()
