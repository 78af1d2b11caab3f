"""What a roster's rows would change. One fault anywhere, and there is no plan."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from edge.access.cards import clean_card
from edge.access.people import Person, clean_name
from edge.access.spreadsheet import unguarded
from edge.enrolment.roster_file.days import Days
from edge.enrolment.roster_file.table import RosterError, Row
from edge.errors import LassogateError, UsageError
from edge.site.admin import MOST_OF_EACH, differences
from edge.site.state import State

Locate = Callable[[str], list[Path]]  # the files that a cell of the column `photo` stands for
_MANY = {"group": "groups", "watch_list": "watch_lists"}  # by column, the person's field
_ONE = {"all_hours": "allowed", **{key: key for key in ("suspended", "valid_from", "valid_until", "consent")}}
_YES_OR_NO = {**dict.fromkeys(("yes", "y", "true", "1", "x"), True), **dict.fromkeys(("no", "n", "false", "0"), False)}


@dataclass(slots=True)
class Entry:
    """One person, from all their rows."""

    name: str
    row: int
    terms: dict[str, Any] = field(default_factory=dict)  # only those that the file speaks of
    stated: set[str] = field(default_factory=set)  # those that are not merely blank
    cards: dict[str, int] = field(default_factory=dict)  # each number with its row
    photos: list[Path] = field(default_factory=list)
    is_new: bool = False
    changes: list[str] = field(default_factory=list)

    def applied_to(self, person: Person) -> Person:
        return replace(person, **self.terms)


class Planner:
    """Works out what each row would change, before anything is changed."""

    def __init__(self, state: State, locate: Locate) -> None:
        self._state, self._locate = state, locate
        self._entries: dict[str, Entry] = {}
        self._holders: dict[str, Entry] = {}
        self._faults: list[tuple[int, str]] = []
        self._names, self._groups = state.people.names(), {group.name for group in state.groups.all()}

    def plan(self, rows: list[Row], date_order: str | None) -> list[Entry]:
        days = Days((row.cells.get(key, "") for row in rows for key in ("valid_from", "valid_until")), date_order)
        for row in rows:
            with self._at(row.number):
                name = clean_name(unguarded(row.cells.get("name", "")))
                name = name if name in self._names else name.replace("\N{NO-BREAK SPACE}", " ")
                entry = self._entries.setdefault(name, Entry(name, row.number))
                for column, cell in row.cells.items():
                    with self._at(row.number, column):
                        self._take(entry, row.number, column, unguarded(cell), days)
        unlisted = {_folded(name): name for name in self._names - self._entries.keys()}
        for entry in self._entries.values():
            with self._at(entry.row):
                # Or a limit that is meant for somebody would go to a new person, and leave them as they were.
                if entry.name not in self._names and (alike := unlisted.get(_folded(entry.name))):
                    raise UsageError(f"{entry.name!r} is nearly {alike!r}, who is enrolled; spell it so, or list both")
                self._compare(entry)
        if self._faults:
            raise RosterError([fault for _, fault in sorted(self._faults)])
        return list(self._entries.values())

    @contextmanager
    def _at(self, row: int, column: str = "") -> Iterator[None]:
        try:
            yield
        except LassogateError as error:
            self._faults.append((row, f"row {row}{column and ', '}{column}: {error}"))

    def _take(self, entry: Entry, row: int, column: str, cell: str, days: Days) -> None:
        if key := _MANY.get(column):
            names = entry.terms.setdefault(key, set())
            if cell:
                names.add(self._group_named(clean_name(cell)) if column == "group" else clean_name(cell))
        elif key := _ONE.get(column):
            blank = False if column in ("all_hours", "suspended") else None
            earlier = entry.terms.setdefault(key, blank)
            if cell:
                value = _yes_or_no(cell) if blank is False else cell if column == "consent" else days.read(cell)
                if key in entry.stated and earlier != value:
                    raise UsageError(f"it differs from row {entry.row}, which has the same name")
                entry.terms[key] = value
                entry.stated.add(key)
        elif column == "card" and cell:
            number = _card(cell)
            if (holder := self._holders.setdefault(number, entry)) is not entry:
                raise UsageError(f"row {holder.cards[number]} gives this number to somebody else")
            entry.cards[number] = row
        elif column == "photo" and cell:
            entry.photos += self._locate(cell)

    def _group_named(self, name: str) -> str:
        alike = [name] if name in self._groups else [each for each in self._groups if _folded(each) == _folded(name)]
        return alike[0] if len(alike) == 1 else self._state.groups.require(name).name

    def _compare(self, entry: Entry) -> None:
        state = self._state
        stored = state.people.by_name(entry.name)
        old, entry.is_new = stored or Person.without_terms(entry.name), stored is None
        entry.changes = differences(old, state.admin().checked(entry.applied_to(old)))
        if len(entry.cards) > MOST_OF_EACH:
            raise UsageError(f"at most {MOST_OF_EACH} cards can be given")
        held = state.cards.numbers(old.id) if entry.cards else []
        for number, row in entry.cards.items():
            with self._at(row, "card"):
                self._check_card(number, old, held)
        if set(held) == set(entry.cards):
            entry.cards = {}
        else:
            replaced = f" in place of {len(held)}" if held else ""
            entry.changes.append(f"cards: {len(entry.cards)}{replaced}")

    def _check_card(self, number: str, person: Person, held: list[str | None]) -> None:
        if number not in held and any(old and old.lstrip("0") == number for old in held):
            raise UsageError(
                "this is their card without its leading zeros; format the column as text, and type it again"
            )
        holder = self._state.people.by_id(self._state.cards.holder(number) or "")
        if (
            holder
            and holder.id != person.id
            and not (holder.name in self._entries and self._entries[holder.name].cards)
        ):
            raise UsageError(f"{holder.name!r} holds this number")


def _folded(name: str) -> str:
    """Without differences of case, width, spacing and invisible marks."""
    letters = unicodedata.normalize("NFKC", name).casefold()
    return "".join(letter for letter in letters if unicodedata.category(letter) not in ("Zs", "Cf"))


def _yes_or_no(cell: str) -> bool:
    if cell.lower() not in _YES_OR_NO:
        raise UsageError(f"write yes or no, not {cell!r}")
    return _YES_OR_NO[cell.lower()]


def _card(cell: str) -> str:
    """'0012 and ="0012" are how a spreadsheet is told that a number is text."""
    if re.fullmatch(r"\d+([.,]\d+)?E\+\d+", cell, re.IGNORECASE):
        raise UsageError("the spreadsheet has rounded this number; format the column as text, and type it again")
    return clean_card(re.sub(r"^'|^=\"(.*)\"$", r"\1", cell))
