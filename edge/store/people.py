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
        suspended, valid_from, valid_until, (SELECT count(*) FROM cards WHERE person_id = people.id),
        consent, consent_at, last_seen
    FROM people"""


class People:
    """The table of people, with their groups, lists and terms."""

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

    def count_with_faces(self) -> int:
        return int(self._database.value("SELECT count(DISTINCT person_id) FROM faces"))

    def count_without_consent(self) -> int:
        return int(self._database.value("SELECT count(*) FROM people WHERE consent IS NULL"))

    def search(self, text: str, limit: int, offset: int = 0) -> list[Person]:
        """Those whose name holds the text in any case, or whose group or watch list it names."""
        clause = """WHERE ?1 = '' OR instr(casefold(name), ?1)
            OR id IN (SELECT person_id FROM memberships WHERE group_name = ?2)
            OR id IN (SELECT person_id FROM watch_lists WHERE name = ?2) ORDER BY name LIMIT ?3 OFFSET ?4"""
        return self._select(clause, text.casefold(), text, limit, offset)

    def names(self) -> set[str]:
        return {name for (name,) in self._database.rows("SELECT name FROM people")}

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

    def add(self, name: str, person_id: str | None = None, enrolled: str | None = None) -> str:
        person_id = person_id or str(uuid.uuid4())
        statement = "INSERT INTO people (id, name, allowed, enrolled) VALUES (?, ?, 0, ?)"
        self._database.run(statement, person_id, name, enrolled or rfc3339(datetime.now(UTC)))
        return person_id

    def set_terms(self, person: Person) -> None:
        """Stores everything that says when the person may come in, and their consent."""
        run = self._database.run
        with self._database.transaction():
            run(
                """UPDATE people SET allowed = ?, suspended = ?, valid_from = ?, valid_until = ?, consent = ?,
                consent_at = ? WHERE id = ?""",
                *(person.allowed, person.suspended, person.valid_from, person.valid_until),
                *(person.consent, person.consent_at, person.id),
            )
            for table, names in (("watch_lists", person.watch_lists), ("memberships", person.groups)):
                run(f"DELETE FROM {table} WHERE person_id = ?", person.id)
                for name in set(names):
                    run(f"INSERT INTO {table} VALUES (?, ?)", person.id, name)

    def rename(self, person_id: str, name: str) -> None:
        with self._database.transaction():
            if (holder := self.by_name(name)) and holder.id != person_id:
                raise LassogateError(f"somebody named {name!r} is enrolled already")
            self._database.run("UPDATE people SET name = ? WHERE id = ?", name, person_id)

    def remove(self, person_id: str) -> None:
        """Their faces stay in the journal until that is flushed."""
        with self.changing():
            self._database.run("DELETE FROM people WHERE id = ?", person_id)

    def set_seen(self, person_id: str, time: str, is_trusted: bool) -> None:
        """As this door saw them. By a clock in doubt, their time unseen has yet to be counted."""
        statement = """UPDATE people SET last_seen = ?1,
            unseen_since = CASE WHEN ?2 THEN max(?1, coalesce(unseen_since, '')) END WHERE id = ?3"""
        self._database.run(statement, time, is_trusted, person_id)

    def note_seen(self, person_id: str, time: str) -> None:
        """As another door reports it."""
        statement = """UPDATE people SET last_seen = max(?1, coalesce(last_seen, '')),
            unseen_since = max(?1, unseen_since) WHERE id = ?2 AND ?1 > coalesce(last_seen, '')"""
        self._database.run(statement, time, person_id)

    def latest_seen(self, limit: int) -> dict[str, str]:
        query = "SELECT id, last_seen FROM people WHERE last_seen NOTNULL ORDER BY last_seen DESC LIMIT ?"
        return dict(self._database.rows(query, limit))

    def start_counting(self, now: str, person_id: str | None = None) -> None:
        """The time unseen: anew for one person, or else for all whose count has not begun."""
        which = "id = ?2" if person_id else "unseen_since IS ?2"
        self._database.run(f"UPDATE people SET unseen_since = ?1 WHERE {which}", now, person_id)

    def unseen_since(self, time: str) -> list[Person]:
        return self._select("WHERE unseen_since < ?", time)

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
