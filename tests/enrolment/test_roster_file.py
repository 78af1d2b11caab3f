import csv
import io
import random
import shutil
from dataclasses import replace

import pytest

from edge.access.schedule import Group
from edge.access.spreadsheet import csv_line, unguarded
from edge.site.state import State, create_state
from tests.rosters import NAMES, contents

CLEAN = 'name,group,card,valid_from,valid_until\n"Doe, Zoë",staff,0012345,2027-02-01,2027-12-31\n'
ALWAYS = ("daily 00:00-24:00",)


@pytest.fixture
def imported(lassogate, state, tmp_path):
    for name in ("staff", "=night"):
        state.admin().set_group(Group(name, ALWAYS, False, None))

    def run(content, *options):
        (tmp_path / "roster.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return lassogate("roster", "import", tmp_path / "roster.csv", *options)

    return run


def terms(state):
    return [
        (replace(each, id="", enrolled="", consent_at=None), sorted(state.cards.numbers(each.id)))
        for each in state.people.all()
    ]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN, []),
        (
            "\ufeffName;Group;Card;Valid from;Valid until\r\nDoe,\xa0Zoë;STAFF;0012345;01.02.2027;31.12.27\r\n;;;;\r\n",
            [],
        ),
        ("sep=;\nname;group;card;from;until\nDoe, Zoë;staff;'0012345;01/02/2027;31/12/2027\n", []),
        ('Staff list,,\n\nname,group,card,from,until,\n"Doe, Zoe\u0308", staff ,"=""0012345""",2/1/27,12/31/27,\n', []),
        (
            "name\tgroup\tcard\tfrom\tuntil\rDoe, Zoë\tstaff\t0012 345\t2027/2/1 0:00\t2027年12月31日".encode("utf-16"),
            [],
        ),
        (
            "until;card;name;from;group\n31-Dec-27;00-12345;Doe, Zoë;Feb 1, 2027;staff".encode("cp1252"),
            ["--encoding", "windows-1252"],
        ),
        (
            'name,email,group,card,from,until\n"Doe, Zoë",x,staff,0012345,01/02/2027,2027-12-31',
            ["--ignore", "Email", "--dates", "dmy"],
        ),
    ],
)
def test_every_locale_imports_the_same(imported, state, content, options):
    assert imported(content, *options).status == 0
    ((person, cards),) = terms(state)
    assert (person.name, person.groups, cards) == ("Doe, Zoë", ("staff",), ["0012345"])
    assert (person.valid_from, person.valid_until) == ("2027-02-01", "2027-12-31")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            "name,until\nA,\nB,01/02/2027",
            "row 3, valid_until: '01/02/2027' could be 2027-02-01 (--dates dmy) or 2027-01-02",
        ),
        ("name,until\nA,13/02/2027\nB,02/13/2027", "another order"),
        ("name,until\nA,27. 12. 31.", "could be"),
        ("name,until\nA,46387", "row 2, valid_until: '46387' is not a day"),
        ("name,until\nA,2027-02-30", "not a day"),
        ("name,until\nA,2027-02-03 17:00", "not a day"),
        ("name,from,until\nA,2027-02-02,2027-02-01", "row 2: the last day"),
        ("name,until\nA,2027-02-02\nA,2027-02-03", "row 3, valid_until: it differs from row 2"),
        ("name;card\nA;1,23457E+15", "row 2, card: the spreadsheet has rounded"),
        ("name,card\nA,5555\nB,5555", "row 3, card: row 2 gives this number"),
        ("name,card\nA,0012345", "'Doe, Zoë' holds this number"),
        ('name,card\n"Doe, Zoë",12345', "without its leading zeros"),
        ("name,group\nA,Stuff", "row 2, group: there is no group named 'Stuff'"),
        ("name;suspended\ndoe,  ZOË;yes", "is nearly 'Doe, Zoë'"),
        ("name,valid till\nA,2020-01-01", "row 1: the heading 'valid till'"),
        ("name,card,PIN\nA,1111,2222", "two columns for card"),
        ("name\nDoe, J", "row 2: cell 2 has no heading"),
        ('name\nA\n"B\nC', "row 3: a quotation mark"),
        ("name,group\n,staff", "row 2: a name cannot be empty"),
        ("name,suspended\nA,WAHR", "write yes or no"),
        ("name,photo\nA,gone.jpg", "row 2, photo: there is no file"),
        ("name,photo\nA," + "x" * 300, "row 2, photo"),
        ("name\nA\nZoë".encode("cp1252"), "row 3 is not utf-8 text"),
        (b"PK\3\4", "workbook"),
        ("", "no row has the heading"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_names_its_row_and_changes_nothing(imported, state, content, cause):
    imported(CLEAN)
    before, outcome = contents(state), imported(content)
    assert (outcome.status, contents(state)) == (1, before) and cause in outcome.err
    assert "5555" not in outcome.err and "12345" not in outcome.err


def test_a_dry_run_says_what_the_import_then_does(imported, state):
    imported(CLEAN + "Kept,staff,7777,,2027-01-31\n")
    edited = 'name,card,until\n"Doe, Zoë",7777,\nKept,0012345\nNew,,\n'
    before, tried = contents(state), imported(edited, "--dry-run", "--json").json
    assert contents(state) == before
    assert tried["changed"]["Doe, Zoë"] == ["valid until: none", "cards: 1 in place of 1"]
    assert imported(edited, "--json").json == tried
    assert [(each.name, each.groups, each.valid_until, cards) for each, cards in terms(state)] == [
        ("Doe, Zoë", ("staff",), None, ["7777"]),
        ("Kept", ("staff",), "2027-01-31", ["0012345"]),
        ("New", (), None, []),
    ]
    assert imported(edited, "--json").json["unchanged"] == 3


def test_an_export_makes_the_same_roster_elsewhere(imported, lassogate, state, orl, tmp_path):
    (tmp_path / "photos").mkdir()
    for photo in orl[0][:4]:
        shutil.copy(photo, tmp_path / "photos")
    (tmp_path / "notes.txt").write_text("no face")
    first = imported(f"name,photo\nZoë,photos\\{orl[0][0].name}\nZoë,photos\nZoë,notes.txt")
    assert "faces added: 4" in first.out and "notes.txt: not an image" in first.err
    admin, rng = state.admin(), random.Random(0)
    for number, name in enumerate(NAMES):
        person = state.people.by_name(name) or admin.add_person(name)
        groups, lists = rng.sample(["staff", "=night"], number % 3), rng.sample(NAMES, number % 2)
        more = {"allowed": number > 5, "suspended": number == 7, "valid_until": "2027-01-02", "consent": name}
        admin.set_terms(replace(person, groups=groups, watch_lists=lists, **more))
        for card in (f"000{number}", f"12E4{number}", f"1234567890123456{number}")[: number % 4]:
            admin.add_card(person, card)
    assert lassogate("roster", "export", tmp_path / "out.csv", "--photos").status == 0
    cells = [cell for row in csv.reader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig"))) for cell in row]
    assert "'0001" in cells and not any(cell.startswith(("=", "+", "@")) for cell in cells)
    assert lassogate("roster", "import", tmp_path / "out.csv", "--dry-run", "--json").json["unchanged"] == len(NAMES)

    create_state(tmp_path / "other", "fused")
    other = State(tmp_path / "other")
    for group in state.groups.all():
        other.groups.set(group)
    assert lassogate("roster", "import", tmp_path / "out.csv", "--state", other.folder).status == 0
    assert terms(other) == terms(state)
    assert "0001" not in lassogate("roster", "export", "--no-cards").out


def test_people_without_faces_do_not_disturb_recognition(imported, lassogate, orl):
    imported("name\n" + "\n".join(f"Person {number}" for number in range(150)))
    assert lassogate("identify", orl[0][0], "--json").json["faces"][0]["name"] is None
    assert lassogate("verify", "Person 1", orl[0][0]).status == 1
    assert lassogate("enroll", "Person 1", *orl[0][1:6]).status == 0
    assert lassogate("identify", orl[0][0], "--json").json["faces"][0]["name"] == "Person 1"
    assert lassogate("verify", "Person 2", orl[0][0]).status == 1


def test_guarding_any_text_can_be_undone():
    rng = random.Random(0)
    for _ in range(3000):
        text = "".join(rng.choices("'=+;\" a,@", k=rng.randint(1, 6)))
        assert unguarded(next(csv.reader([csv_line([text])]))[0]) == text
