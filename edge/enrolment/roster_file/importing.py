"""Importing a roster. It adds and changes people, and removes nobody."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from edge.enrolment.roster_file.planning import Entry, Locate, Planner
from edge.enrolment.roster_file.table import read_rows
from edge.errors import LassogateError
from edge.files.listing import files_below
from edge.site.admin import Admin
from edge.site.state import State

_BATCH, _PAUSE_S = 200, 0.03  # the door must be able to log between two batches


@dataclass(frozen=True, slots=True)
class Options:
    """How a roster file is to be read."""

    dry_run: bool = False
    encoding: str = "utf-8"
    date_order: str | None = None
    ignored: tuple[str, ...] = ()
    most_workers: int = 64


@dataclass(slots=True)
class Imported:
    """What an import has changed, or would."""

    added: dict[str, list[str]] = field(default_factory=dict)  # by name, what changes
    changed: dict[str, list[str]] = field(default_factory=dict)
    unchanged: int = 0
    photos: int = 0
    faces: int = 0
    skipped: dict[str, str] = field(default_factory=dict)  # photos, and why

    def lines(self, dry_run: bool) -> list[str]:
        lines = [
            f"{verb} {name}: {'; '.join(changes)}" if changes else f"{verb} {name}"
            for verb, people in (("add", self.added), ("change", self.changed))
            for name, changes in people.items()
        ]
        counts = f"{len(self.added)} new, {len(self.changed)} changed, {self.unchanged} unchanged"
        if dry_run:
            return [*lines, f"{counts}; photos to read: {self.photos}. This was a dry run, and changed nothing."]
        return [*lines, f"{counts}; faces added: {self.faces}."]


def beside(folder: Path) -> Locate:
    def locate(cell: str) -> list[Path]:
        path = folder / cell.replace("\\", "/")  # as Windows writes it
        if not os.path.exists(path):  # noqa: PTH110  (which raises for a name that is too long)
            raise LassogateError(f"there is no file {path}")
        return files_below(path) if path.is_dir() else [path]

    return locate


def import_roster(
    state: State, content: bytes, locate: Locate, options: Options, by: str, tick: Callable[[], object] = lambda: None
) -> Imported:
    state.check_owned()
    rows = read_rows(content, options.encoding, options.ignored)
    entries = Planner(state, locate).plan(rows, options.date_order)
    result = Imported(
        added={entry.name: entry.changes for entry in entries if entry.is_new},
        changed={entry.name: entry.changes for entry in entries if entry.changes and not entry.is_new},
        photos=sum(len(entry.photos) for entry in entries),
    )
    result.unchanged = len(entries) - len(result.added) - len(result.changed)
    if options.dry_run:
        return result
    due, admin = [entry for entry in entries if entry.is_new or entry.changes], state.admin(by)
    for start in range(0, len(due), _BATCH):
        with state.database.transaction():
            for entry in due[start : start + _BATCH]:
                _apply(state, admin, entry)
        time.sleep(_PAUSE_S)
    if result.photos:
        _enrol(state, {entry.name: entry.photos for entry in entries if entry.photos}, options, by, result, tick)
    return result


def _apply(state: State, admin: Admin, entry: Entry) -> None:
    person = admin.set_terms(entry.applied_to(state.people.by_name(entry.name) or admin.add_person(entry.name)))
    if entry.cards and person.cards:
        admin.remove_cards(person)
    for number in entry.cards:
        if holder := state.people.by_id(state.cards.holder(number) or ""):  # a later row gives them others
            admin.remove_cards(holder, number)
        admin.add_card(person, number)


def _enrol(
    state: State, photos: dict[str, list[Path]], options: Options, by: str, result: Imported, tick: Callable[[], object]
) -> None:
    from edge.enrolment.enrolment import Enrolment, Terms
    from edge.gallery.engine import Engine  # slow to import, and most rosters need no models

    enrolment = Enrolment(state, Engine.of(state), by, options.most_workers)
    try:
        for enrolled in enrolment.enrol_all(photos, Terms(), tick):
            result.faces += enrolled.added
            result.skipped |= {str(path): reason for path, reason in enrolled.skipped.items()}
    finally:
        enrolment.finish()
