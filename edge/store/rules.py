"""Groups, holidays, and the severity of watch lists."""

import json
from collections.abc import Iterable
from datetime import date

from edge.access.people import DEFAULT_SEVERITY, SEVERITIES, Person
from edge.access.schedule import Group, Holiday
from edge.errors import LassogateError
from edge.store.database import Database


class Groups:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Group]:
        return self._select("ORDER BY name")

    def of(self, person: Person) -> list[Group]:
        return self._select("WHERE name IN (SELECT group_name FROM memberships WHERE person_id = ?)", person.id)

    def sizes(self) -> dict[str, int]:
        return dict(self._database.rows("SELECT group_name, count(*) FROM memberships GROUP BY group_name"))

    def by_name(self, name: str) -> Group | None:
        return next(iter(self._select("WHERE name = ?", name)), None)

    def require(self, name: str) -> Group:
        if group := self.by_name(name):
            return group
        raise LassogateError(f"there is no group named {name!r}; see `lassogate groups list`")

    def set(self, group: Group) -> None:
        self._database.run(
            """INSERT INTO groups VALUES (?1, ?2, ?3, ?4, ?5)
            ON CONFLICT DO UPDATE SET hours = ?2, on_holidays = ?3, time_zone = ?4, doors = ?5""",
            *(group.name, json.dumps(group.hours), group.on_holidays, group.time_zone, json.dumps(group.doors)),
        )

    def remove(self, name: str) -> None:
        self._database.run("DELETE FROM groups WHERE name = ?", self.require(name).name)

    def _select(self, clause: str, *values: object) -> list[Group]:
        rows = self._database.rows(f"SELECT name, hours, on_holidays, time_zone, doors FROM groups {clause}", *values)
        return [
            Group(name, tuple(json.loads(hours)), bool(always), zone, tuple(json.loads(doors)))
            for name, hours, always, zone, doors in rows
        ]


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
        severities = self.severities()
        return [
            (name, severities.get(name, DEFAULT_SEVERITY), sizes.get(name, 0)) for name in sorted(sizes | severities)
        ]

    def severities(self) -> dict[str, str]:
        return dict(self._database.rows("SELECT name, severity FROM severities ORDER BY name"))

    def set_severity(self, name: str, severity: str) -> None:
        self._database.run("INSERT OR REPLACE INTO severities VALUES (?, ?)", name, severity)

    def replace_severities(self, severities: dict[str, str]) -> None:
        self._database.run("DELETE FROM severities")
        for name, severity in severities.items():
            self.set_severity(name, severity)

    def gravest(self, names: Iterable[str]) -> str:
        query = "SELECT severity FROM severities WHERE name = ?"
        return max((self._database.value(query, name) or DEFAULT_SEVERITY for name in names), key=SEVERITIES.index)
