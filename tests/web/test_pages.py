import html
import io
import random
import re
import zipfile
from dataclasses import replace

from edge.access.events import Event, EventType
from edge.store.selection import Selection
from tests.rosters import NAMES
from tests.web.test_guard import routes


def form_of(client, person, **fields):
    stamp = re.search('name="stamp" value="(.+?)"', client.get(f"/people/{person.id}").text)[1]
    return {"stamp": stamp, "name": person.name, "valid_from": "", "valid_until": "", "consent": ""} | fields


def test_every_change_is_made_and_recorded(client, state):
    person = state.admin().add_person("A")
    at = f"/people/{person.id}"
    group = {"name": "+", "hours": "mon 08:00-09:00\r\n\r\ntue 08:00-09:00", "doors": "front, back", "time_zone": ""}
    for url, fields, action in [
        ("/rules/groups", group, "group set"),
        (at, lambda: form_of(client, person, group="+", watch_list="#", valid_until="2027-05-01"), "changed"),
        (at, lambda: form_of(client, person, group="+", name="=1+1"), "renamed"),
        (f"{at}/cards", {"number": "0012"}, "card added"),
        (f"{at}/cards/remove", {}, "cards removed"),
        ("/rules/holidays", {"first": "2027-12-24", "last": "", "name": ""}, "holiday added"),
        ("/rules/holidays/remove", {"first": "2027-12-24"}, "holiday removed"),
        ("/rules/watch-lists", {"name": "#", "severity": "critical"}, "watch list set"),
        ("/lock-down", {"active": "yes"}, "locked down"),
    ]:
        assert client.post(url, data=fields() if callable(fields) else fields).status_code == 200
        latest = next(state.changes.newest_first())
        assert (latest.by, latest.action) == ("console 127.0.0.1", action)
    assert state.locked_down and state.groups.require("+").doors == ("back", "front")
    assert [(each.name, each.groups, each.watch_lists) for each in state.people.all()] == [("=1+1", ("+",), ())]
    assert "person.json" in zipfile.ZipFile(io.BytesIO(client.get(f"{at}/data.zip").data)).namelist()
    assert client.post("/rules/groups/remove", data={"name": "+"}).status_code == 200
    assert client.post(f"{at}/erase").status_code == 200
    assert (state.groups.all(), client.get(at).status_code) == ([], 404) and "=1+1" not in client.get("/changes").text


def test_an_old_page_cannot_undo_a_suspension_and_a_refusal_saves_nothing(client, state):
    person, _ = state.admin().add_person("A"), state.admin().add_person("B")
    old = form_of(client, person, allowed="yes")
    state.admin().set_terms(replace(person, suspended=True))
    assert "reload" in client.post(f"/people/{person.id}", data=old).json["lines"][0]
    assert client.post(f"/people/{person.id}", data=form_of(client, person, allowed="yes", name="B")).status_code == 422
    assert (state.people.require("A").suspended, state.people.require("A").allowed) == (True, False)


def test_a_namesake_does_not_inherit_access(client, state, orl):
    state.admin().add_person("A")
    answer = client.post("/enrol/upload", data={"name": " A", "person_id": "", "files": orl[0][0].open("rb")})
    assert "enrolled already" in answer.json["lines"][0] and not state.faces.count()


def test_a_roster_and_its_photos_are_uploaded(client, state, orl):
    def send(action, photos):
        text = (
            "name;photo\n"
            + "".join(f'"{name.replace(chr(34), 2 * chr(34))}";\n' for name in NAMES[:8])
            + "Zoë;C:\\my\\z.pgm"
        )
        files = {
            "roster": (io.BytesIO(text.encode()), "r.csv"),
            "photos": [(orl[0][0].open("rb"), name) for name in photos],
        }
        return client.post("/roster", data={"action": action, "dates": "", "ignore": "", "encoding": ""} | files)

    assert "row 10, photo: none of the chosen" in send("import", []).json["lines"][1]
    assert "faces added: 1" in send("import", ["z.pgm"]).json["lines"][0]
    assert {person.name for person in state.people.all()} == set(NAMES[:8])
    assert "'=1+1" in client.get("/roster.csv").text


def test_names_stay_text_and_can_be_searched_for(client, state):
    for name in NAMES:
        person = state.admin().add_person(name)
        state.events.append(
            Event(
                id="e",
                time="2027-01-01T00:00:00.000Z",
                device="d",
                event_type=EventType.GRANTED,
                name=name,
                person_id=person.id,
            )
        )
        for url, query in (
            (f"/people/{person.id}", {}),
            ("/people", {"q": name.upper()}),
            ("/events", {"name": name}),
            ("/changes", {}),
        ):
            page = client.get(url, query_string=query).text
            assert name in map(html.unescape, re.findall("<bdi>([^<]*)</bdi>", page)), url


def test_paging_misses_no_event(client, state):
    kinds = [EventType.GRANTED, EventType.DENIED, EventType.FIRE]
    rng = random.Random(0)
    for person_id in "pq":  # each has had both names
        state.people.rename(state.people.add("A", person_id), "B")
        state.people.remove(person_id)
    events = state.events.append(
        *(
            Event(
                id="e",
                time=f"2027-01-0{rng.randint(1, 2) + number // 1024 * 2}T12:00:00.000Z",
                device="d",
                event_type=rng.choice(kinds),
                name=rng.choice("AB"),
                person_id=rng.choice("pq"),
                reason=f"#{number + 1}#",
            )
            for number in range(2500)
        )
    )
    url, shown = "/events?type=denied&since=2027-01-02&until=2027-01-03&name=A", []
    while url:
        page = client.get(html.unescape(url)).text
        shown += map(int, re.findall(r"#(\d+)#", page))
        url = next(iter(re.findall('href="(.+?)">Older', page)), None)
    assert shown == [e.seq for e in events[::-1] if (e.event_type, e.name) == ("denied", "A") and e.time[9] in "23"]
    for _ in range(30):
        wanted = Selection(
            rng.sample(kinds, rng.randrange(3)),
            *rng.choice([(None, None), ("A", "p")]),
            since=rng.choice([None, "2027-01-03"]),
        )
        expected = [
            e
            for e in events
            if e.event_type in (wanted.types or kinds)
            and e.time >= (wanted.since or "")
            and (not wanted.name or e.name == "A" or e.person_id == "p")
        ]
        assert list(state.events.select(wanted, state.events.seq_before_last(wanted, 1100), 2500)) == expected[-1100:]


def test_no_input_breaks_a_page(app, client, state):
    rng, person = random.Random(0), state.admin().add_person("A")
    odd = ["", " ", "\0", "\n", "9" * 30, "-1", "0001-01-01", "9999-12-31", "é" * 300, "../..", "warning", "yes"]
    keys = "name q start before type since until person hours doors time_zone first last severity number active"
    keys += " stamp valid_from valid_until consent person_id group watch_list"
    for method in ("GET", "POST"):
        for url in sorted(routes(app, method) - {"/sign-out", "/people/1/erase", "/people/1/remove"}):
            for _ in range(12):
                fields = {key: rng.choice(odd) for key in keys.split() if rng.random() < 0.95}
                where = {"query_string" if method == "GET" else "data": fields}
                answer = client.open(url.replace("/people/1", f"/people/{person.id}"), method=method, **where)
                assert answer.status_code < 500, (url, fields)
