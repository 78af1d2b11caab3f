"""Exporting the roster, in a form that imports again unchanged."""

import re
from collections.abc import Iterator
from itertools import count, zip_longest
from pathlib import Path
from typing import IO

from edge.access.people import Person
from edge.access.spreadsheet import csv_line
from edge.enrolment.roster_file.table import COLUMNS
from edge.files.private import create_private
from edge.site.state import State

_PAGE = 250
# What a spreadsheet would take for a number, and then strip of its zeros or round.
_FRAGILE = re.compile(r"0\d*|\d{12,}|\d+E\d+")


def export_roster(state: State, file: IO[bytes], by: str, with_cards: bool = True, photos: Path | None = None) -> int:
    """`photos` is a folder beside the file. Returns how many people have cards whose numbers are not known."""
    state.admin(by).record("roster exported")
    unknown = 0
    file.write(csv_line(COLUMNS).encode("utf-8-sig"))  # without the byte-order mark, Excel garbles names
    with state.database.snapshot():
        for person in _everybody(state):
            numbers = state.cards.numbers(person.id) if with_cards and person.cards else []
            unknown += None in numbers
            # All or none, since a person's cards in an import replace those that they have.
            known = [] if None in numbers else sorted(map(str, numbers))
            cards = [f"'{number}" if _FRAGILE.fullmatch(number) else number for number in known]
            photo = _save_faces(state, person, photos) if photos and person.faces else None
            once = [person.valid_from, person.valid_until, photo, _word(person.allowed), _word(person.suspended)]
            rows = zip_longest([once], person.groups, cards, person.watch_lists, [person.consent])
            for terms, group, card, watch_list, consent in rows:
                cells = (person.name, group, card, *(terms or [None] * len(once)), watch_list, consent)
                file.write(csv_line(cells).encode())
    return unknown


def _everybody(state: State) -> Iterator[Person]:
    for offset in count(0, _PAGE):
        yield from (page := state.people.search("", _PAGE, offset))
        if len(page) < _PAGE:
            return


def _word(is_so: bool) -> str:
    return "yes" if is_so else "no"


def _save_faces(state: State, person: Person, photos: Path) -> str:
    from edge.store.faces import jpeg_of  # OpenCV is slow to import

    photos.mkdir(0o700, exist_ok=True)
    (photos / person.id).mkdir(0o700, exist_ok=True)  # a name need not suit a file system
    for face_id, packed in state.faces.packed_of(person.id).items():
        create_private(photos / person.id / f"{face_id}.jpg", jpeg_of(packed))
    return f"{photos.name}/{person.id}"
