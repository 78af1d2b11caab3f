"""What is left of a person once they have been removed: their name in the logs, and their face in fitted arrays."""

import time

from edge.store.database import Database

ERASED_NAME = "(erased)"
_BATCH, _PAUSE_S = 500, 0.02  # the door must be able to log between two batches


class Traces:
    def __init__(self, database: Database) -> None:
        self._database = database

    def ids_named(self, name: str) -> list[str]:
        """Of the removed people whom the logs know by this name."""
        query = """SELECT DISTINCT json_extract(json, '$.person_id') FROM events WHERE json_extract(json, '$.name') = ?1
            UNION SELECT person_id FROM changes WHERE name = ?1 EXCEPT SELECT id FROM people"""
        return [person_id for (person_id,) in self._database.rows(query, name) if person_id and name != ERASED_NAME]

    def is_in_fits(self, person_id: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM fitted_on WHERE person_id IN (?, '*')", person_id))

    def erase(self, person_id: str) -> bool:
        """Returns whether fitted arrays had to go. If it is interrupted, it can be repeated."""
        database, after_seq = self._database, 0
        whose = "json_extract(json, '$.person_id') = ?1 AND seq > ?2"
        statement = f"""UPDATE events SET json = json_set(json, '$.name', ?3, '$.lists', NULL)
            WHERE seq IN (SELECT seq FROM events WHERE {whose} ORDER BY seq LIMIT {_BATCH}) RETURNING seq"""
        while len(seqs := [seq for (seq,) in database.rows(statement, person_id, after_seq, ERASED_NAME)]) == _BATCH:
            after_seq = max(seqs)
            time.sleep(_PAUSE_S)
        with database.transaction():
            database.run("UPDATE changes SET name = ?, detail = NULL WHERE person_id = ?", ERASED_NAME, person_id)
            database.run("INSERT OR IGNORE INTO erased VALUES (?)", person_id)
            if was_in_fits := self.is_in_fits(person_id):
                database.run("DELETE FROM settings WHERE key GLOB 'fit/*'")
                database.run("DELETE FROM fitted_on")
        return was_in_fits
