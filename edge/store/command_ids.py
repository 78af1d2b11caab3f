"""The commands that have been seen, so that none is obeyed twice."""

from edge.store.database import Database

_FORGOTTEN = "commands/forgotten_until"
_KEPT = 1000  # besides all whose deadline is yet to come


class CommandIds:
    """The table of their ids, in the event log's file."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def use(self, role: str, command_id: str, deadline: float, now: float) -> bool:
        """False if it may have been used before. Setting the clock back does not revive a forgotten one."""
        database = self._database
        with database.transaction():
            forgotten_until = database.setting(_FORGOTTEN) or 0
            insert = "INSERT OR IGNORE INTO commands VALUES (?, ?, ?) RETURNING 1"
            if deadline <= forgotten_until or not database.value(insert, role, command_id, deadline):
                return False
            oldest = database.value("SELECT deadline FROM commands ORDER BY deadline DESC LIMIT 1 OFFSET ?", _KEPT)
            if oldest and oldest < now:
                database.run("DELETE FROM commands WHERE deadline <= ?", oldest)
                database.set(_FORGOTTEN, oldest)
        return True
