"""Erasing what a removal leaves of a person: their name, their face in fitted arrays, and stray bytes."""

import shutil

from edge.store.database import Database
from edge.store.names import ERASED_NAME, Names

_ROOM_NEEDED = 2.2  # to rewrite a file, as a multiple of its size


class Erasures:
    """The list of erased people. An erasure is `begin`, together with the removal, and then `finish`."""

    def __init__(self, database: Database, names: Names) -> None:
        self._database, self._names = database, names

    def is_in_fits(self, person_id: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM fitted_on WHERE person_id IN (?, '*')", person_id))

    def count_unfinished(self) -> int:
        return int(self._database.value("SELECT count(*) FROM erased WHERE NOT is_finished"))

    def begin(self, person_id: str) -> bool:
        """Deletes their names and what was fitted on them. False if this terminal never knew them."""
        database = self._database
        with database.transaction():
            had_name = self._names.forget(person_id)
            statement = "UPDATE changes SET name = ?, detail = NULL WHERE person_id = ? RETURNING 1"
            had_changes = bool(database.value(statement, ERASED_NAME, person_id))
            was_known = had_name or had_changes
            database.run("INSERT OR REPLACE INTO erased VALUES (?, ?)", person_id, not was_known)
            if was_known and self.is_in_fits(person_id):
                database.run("DELETE FROM settings WHERE key GLOB 'fit/*'")
                database.run("DELETE FROM fitted_on")
        return was_known

    def finish(self) -> bool:
        """Rewrites the file, since SQLite can leave pieces of a row wherever it once lay. Reading goes on meanwhile.

        False if the journal is in use, or the disk too full.
        """
        database = self._database
        if not database.flush_journal():
            return False
        with database.write_lock():
            if not self.count_unfinished():  # another process has just done it
                return True
            if shutil.disk_usage(database.path).free < _ROOM_NEEDED * database.path.stat().st_size:
                return False
            database.run("VACUUM")
            if not database.flush_journal():
                return False
            database.run("UPDATE erased SET is_finished = 1 WHERE NOT is_finished")
        return True
