"""Who is enrolled."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from edge.access.events import rfc3339
from edge.access.people import Person
from edge.errors import LassogateError
from edge.store.database import Database

DERIVED = "derived/"  # starts the key of a setting that holds only until the roster changes
_SELECT = """
    SELECT id, name, allowed,
        (SELECT json_group_array(name) FROM watch_lists WHERE person_id = people.id),
        (SELECT count(*) FROM faces WHERE person_id = people.id), enrolled,
        (SELECT json_group_array(group_name) FROM memberships WHERE person_id = people.id),
        suspended, valid_from, valid_until, (SELECT count(*) FROM cards WHERE person_id = people.id)
    FROM people"""


class People:
    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def revision(self) -> int:
        """Rises with every change that alters who is recognised."""
        return int(self._database.setting("revision") or 0)

    @contextmanager
    def changing(self) -> Iterator[None]:
        with self._database.transaction():
            yield
            self._database.set("revision", self.revision + 1)
            self._database.run("DELETE FROM settings WHERE key GLOB ?", f"{DERIVED}*")

    def count(self) -> int:
        return int(self._database.value("SELECT count(*) FROM people"))

    def all(self) -> list[Person]:
        return self._select("ORDER BY name")

    def by_id(self, person_id: str) -> Person | None:
        return next(iter(self._select("WHERE id = ?", person_id)), None)

    def by_name(self, name: str) -> Person | None:
        return next(iter(self._select("WHERE name = ?", name)), None)

    def require(self, name: str) -> Person:
        if person := self.by_name(name):
            return person
        raise LassogateError(f"nobody named {name!r} is enrolled; see `lassogate people list`")

    def add(self, name: str) -> str:
        person_id = str(uuid.uuid4())
        statement = "INSERT INTO people (id, name, allowed, enrolled) VALUES (?, ?, 0, ?)"
        self._database.run(statement, person_id, name, rfc3339(datetime.now(UTC)))
        return person_id

    def set_terms(self, person: Person) -> None:
        """Stores everything that says when the person may come in."""
        run = self._database.run
        with self._database.transaction():
            run(
                "UPDATE people SET allowed = ?, suspended = ?, valid_from = ?, valid_until = ? WHERE id = ?",
                *(person.allowed, person.suspended, person.valid_from, person.valid_until, person.id),
            )
            for table, names in (("watch_lists", person.watch_lists), ("memberships", person.groups)):
                run(f"DELETE FROM {table} WHERE person_id = ?", person.id)
                for name in set(names):
                    run(f"INSERT INTO {table} VALUES (?, ?)", person.id, name)

    def rename(self, name: str, new_name: str) -> None:
        with self._database.transaction():
            person = self.require(name)
            if new_name != name and self.by_name(new_name):
                raise LassogateError(f"somebody named {new_name!r} is enrolled already")
            self._database.run("UPDATE people SET name = ? WHERE id = ?", new_name, person.id)

    def remove(self, name: str) -> Person:
        with self.changing():
            person = self.require(name)
            self._database.run("DELETE FROM people WHERE id = ?", person.id)
        self._database.flush_journal()
        return person

    def source_owner(self, fingerprint: bytes) -> Person | None:
        """For whom a file with this content has been enrolled."""
        clause = "WHERE id = (SELECT person_id FROM source_files WHERE fingerprint = ?)"
        return next(iter(self._select(clause, fingerprint)), None)

    def note_source(self, person_id: str, fingerprint: bytes) -> None:
        self._database.run("INSERT OR IGNORE INTO source_files VALUES (?, ?)", fingerprint, person_id)

    def _select(self, clause: str, *values: object) -> list[Person]:
        return [_person(*row) for row in self._database.rows(f"{_SELECT} {clause}", *values)]


def _person(person_id: str, name: str, allowed: int, lists: str, faces: int, enrolled: str, *more: Any) -> Person:
    groups, suspended, *rest = more
    return Person(
        person_id, name, bool(allowed), _names(lists), faces, enrolled, _names(groups), bool(suspended), *rest
    )


def _names(array: str) -> tuple[str, ...]:
    return tuple(sorted(json.loads(array)))
