"""Every name that a person has had. The event log holds only their ids, so an erasure here takes a name out of it."""

import json
from collections.abc import Collection

from edge.store.database import Database

ERASED_NAME = "(erased)"


class Names:
    """The table of names, which the database fills by itself as people are added and renamed."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def id_of(self, person_id: str, name: str) -> int:
        """0 if it has been erased."""
        return int(self._database.value("SELECT id FROM names WHERE person_id = ? AND name = ?", person_id, name) or 0)

    def ids_of(self, name: str) -> list[int]:
        """One for each person who has had it."""
        return [name_id for (name_id,) in self._database.rows("SELECT id FROM names WHERE name = ?", name)]

    def by_id(self, name_ids: Collection[int]) -> dict[int, str]:
        """Without those that have been erased."""
        query = "SELECT id, name FROM names WHERE id IN (SELECT value FROM json_each(?))"
        return dict(self._database.rows(query, json.dumps(list(name_ids)))) if name_ids else {}

    def removed_people_named(self, name: str) -> list[str]:
        query = """SELECT person_id FROM names WHERE name = ?1
            UNION SELECT person_id FROM changes WHERE name = ?1 EXCEPT SELECT id FROM people"""
        return [person_id for (person_id,) in self._database.rows(query, name) if person_id and name != ERASED_NAME]

    def long_gone(self) -> list[str]:
        """The removed people whose last change has been dropped from the record."""
        query = """SELECT person_id FROM names EXCEPT SELECT id FROM people
            EXCEPT SELECT person_id FROM changes WHERE person_id IS NOT NULL"""
        return [person_id for (person_id,) in self._database.rows(query)]

    def forget(self, person_id: str) -> bool:
        """Returns whether they had a name here."""
        with self._database.transaction():
            return bool(self._database.value("DELETE FROM names WHERE person_id = ? RETURNING 1", person_id))
