"""Groups, holidays, the severity of watch lists, and cards."""

import json
from collections.abc import Iterable
from datetime import date

from edge.access.people import DEFAULT_SEVERITY, SEVERITIES, Person
from edge.access.schedule import Group, Holiday
from edge.errors import LassogateError
from edge.store.database import Database
from edge.store.vault import Vault


class Groups:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Group]:
        return self._select("ORDER BY name")

    def of(self, person: Person) -> list[Group]:
        return self._select("WHERE name IN (SELECT group_name FROM memberships WHERE person_id = ?)", person.id)

    def by_name(self, name: str) -> Group | None:
        return next(iter(self._select("WHERE name = ?", name)), None)

    def require(self, name: str) -> Group:
        if group := self.by_name(name):
            return group
        raise LassogateError(f"there is no group named {name!r}; see `lassogate groups list`")

    def set(self, group: Group) -> None:
        self._database.run(
            """INSERT INTO groups VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT DO UPDATE SET hours = ?2, on_holidays = ?3, time_zone = ?4""",
            *(group.name, json.dumps(group.hours), group.on_holidays, group.time_zone),
        )

    def remove(self, name: str) -> None:
        self._database.run("DELETE FROM groups WHERE name = ?", self.require(name).name)

    def _select(self, clause: str, *values: object) -> list[Group]:
        rows = self._database.rows(f"SELECT name, hours, on_holidays, time_zone FROM groups {clause}", *values)
        return [Group(name, tuple(json.loads(hours)), bool(always), zone) for name, hours, always, zone in rows]


class Holidays:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Holiday]:
        rows = self._database.rows("SELECT first, last, name FROM holidays ORDER BY first, last")
        return [Holiday(date.fromisoformat(first), date.fromisoformat(last), name) for first, last, name in rows]

    def add(self, holiday: Holiday) -> None:
        row = (holiday.first.isoformat(), holiday.last.isoformat(), holiday.name)
        self._database.run("INSERT OR REPLACE INTO holidays VALUES (?, ?, ?)", *row)

    def remove(self, first: date) -> None:
        if not self._database.value("DELETE FROM holidays WHERE first = ? RETURNING 1", first.isoformat()):
            raise LassogateError(f"no holiday begins on {first}; see `lassogate holidays list`")


class WatchLists:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[tuple[str, str, int]]:
        """(name, severity, number of people)."""
        sizes = dict(self._database.rows("SELECT name, count(*) FROM watch_lists GROUP BY name"))
        severities = dict(self._database.rows("SELECT name, severity FROM severities"))
        return [
            (name, severities.get(name, DEFAULT_SEVERITY), sizes.get(name, 0)) for name in sorted(sizes | severities)
        ]

    def set_severity(self, name: str, severity: str) -> None:
        self._database.run("INSERT OR REPLACE INTO severities VALUES (?, ?)", name, severity)

    def gravest(self, names: Iterable[str]) -> str:
        query = "SELECT severity FROM severities WHERE name = ?"
        return max((self._database.value(query, name) or DEFAULT_SEVERITY for name in names), key=SEVERITIES.index)


class Cards:
    """Only a keyed hash of each number is kept. Numbers have been through `clean_card`."""

    def __init__(self, database: Database, vault: Vault) -> None:
        self._database, self._vault = database, vault

    def holder(self, number: str) -> str | None:
        query = "SELECT person_id FROM cards WHERE digest = ?"
        person_id: str | None = self._database.value(query, self._vault.card_digest(number))
        return person_id

    def add(self, person: Person, number: str) -> None:
        with self._database.transaction():
            if self.holder(number) not in (None, person.id):
                raise LassogateError("somebody else holds this number")
            self._database.run("INSERT OR IGNORE INTO cards VALUES (?, ?)", self._vault.card_digest(number), person.id)

    def remove(self, person: Person, number: str | None) -> int:
        """All of the person's, if no number is given. Returns how many."""
        statement = "DELETE FROM cards WHERE person_id = ? AND digest = coalesce(?, digest) RETURNING 1"
        return len(list(self._database.rows(statement, person.id, number and self._vault.card_digest(number))))
