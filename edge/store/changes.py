"""Who changed what, and when: the audit trail of people, rules and the console."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from edge.access.events import rfc3339
from edge.access.people import Person
from edge.store.database import Database

_PAGE = 200


@dataclass(frozen=True, slots=True)
class Change:
    seq: int
    time: str
    by: str
    action: str
    person_id: str | None
    name: str | None
    detail: str | None


class Changes:
    def __init__(self, database: Database, most: int) -> None:
        self._database, self._most = database, most

    def record(self, by: str, action: str, person: Person | None = None, detail: str | None = None) -> None:
        """Call inside the change's own transaction, so that there is neither without the other."""
        with self._database.transaction():
            who = (person.id, person.name) if person else (None, None)
            statement = "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?)"
            seq = self._database.run(statement, rfc3339(datetime.now(UTC)), by, action, *who, detail)
            self._database.run("DELETE FROM changes WHERE seq <= ?", seq - self._most)

    def newest_first(self, before_seq: int | None = None, person_id: str | None = None) -> Iterator[Change]:
        whose = "person_id = ?2" if person_id else "?2 ISNULL"
        query = f"SELECT * FROM changes WHERE seq < ?1 AND {whose} ORDER BY seq DESC LIMIT {_PAGE}"
        while rows := list(self._database.rows(query, before_seq or 2**62, person_id)):
            yield from (Change(*row) for row in rows)
            before_seq = rows[-1][0]

    def drop_older(self, than: str) -> None:
        first_kept = self._database.value("SELECT seq FROM changes WHERE time >= ? ORDER BY seq LIMIT 1", than)
        self._database.run("DELETE FROM changes WHERE seq < ?", first_kept or 2**62)
