"""Erasing what a removal leaves of a person: their name in the logs, their face in fitted arrays, and stray bytes."""

import shutil
import time
from collections.abc import Mapping
from itertools import islice

from edge.store.database import Database
from edge.store.event_log import EventLog, Selection
from edge.store.slack import slack_of

ERASED_NAME = "(erased)"
_BATCH, _PAUSE_S = 500, 0.02  # the door must be able to log between two batches
_PIECE_BYTES, _STRIDE, _MOST_IN_PAGE = 8, 64, 4096

Pieces = set[bytes] | None  # to know a person's bytes by; None if they are no longer known


class Traces:
    """An erasure is `begin`, with the removal; then `clear_logs`; then `finish`."""

    def __init__(self, database: Database, events: EventLog) -> None:
        self._database, self._events = database, events

    def ids_named(self, name: str) -> list[str]:
        """Of the removed people whom the logs know by this name."""
        query = """SELECT DISTINCT json_extract(json, '$.person_id') FROM events WHERE json_extract(json, '$.name') = ?1
            UNION SELECT person_id FROM changes WHERE name = ?1 EXCEPT SELECT id FROM people"""
        return [person_id for (person_id,) in self._database.rows(query, name) if person_id and name != ERASED_NAME]

    def is_in_fits(self, person_id: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM fitted_on WHERE person_id IN (?, '*')", person_id))

    def unfinished(self) -> set[str]:
        return {person_id for (person_id,) in self._database.rows("SELECT person_id FROM erased WHERE NOT is_finished")}

    def begin(self, person_id: str, most_faces: int) -> Pieces:
        """Call before their removal, in its transaction. Somebody with `most_faces` may have had others."""
        database = self._database
        database.run("INSERT OR REPLACE INTO erased VALUES (?, 0)", person_id)
        name = database.value("SELECT name FROM people WHERE id = ?", person_id)
        history = list(database.rows("SELECT name, action FROM changes WHERE person_id = ?", person_id))
        query = "SELECT 1 FROM events WHERE json_extract(json, '$.person_id') = ? LIMIT 1"
        if not (name or history or database.value(query, person_id)):
            return set()
        if self.is_in_fits(person_id):
            database.run("DELETE FROM settings WHERE key GLOB 'fit/*'")
            database.run("DELETE FROM fitted_on")
            return None
        had_others = not name or any(old != name or action == "cards removed" for old, action in history)
        if had_others or database.value("SELECT count(*) FROM faces WHERE person_id = ?", person_id) >= most_faces:
            return None
        query = """SELECT sealed FROM faces WHERE person_id = ?1 UNION ALL SELECT sealed FROM cards WHERE person_id = ?1
            UNION ALL SELECT vectors.sealed FROM faces JOIN vectors ON face_id = id WHERE person_id = ?1"""
        blobs = [blob[:_MOST_IN_PAGE] for (blob,) in database.rows(query, person_id) if blob]
        pieces = {piece for blob in blobs for piece in _pieces(blob, _STRIDE)} | _pieces(person_id.encode(), 1)
        # A piece that is also part of another's name points to nobody.
        others = (database.value("SELECT group_concat(name) FROM people WHERE id != ?", person_id) or "").encode()
        return pieces | {name.encode()} | {piece for piece in _pieces(name.encode(), 1) if piece not in others}

    def clear_logs(self, person_id: str) -> None:
        database = self._database
        seqs = self._events.seqs(Selection(person_id=person_id), 0, self._events.last_seq, backwards=False)
        statement = """UPDATE events SET json = json_set(json, '$.name', ?, '$.lists', NULL)
            WHERE seq IN (SELECT value FROM json_each(?))"""
        while batch := list(islice(seqs, _BATCH)):
            database.run(statement, ERASED_NAME, str(batch))
            time.sleep(_PAUSE_S * (len(batch) == _BATCH))
        database.run("UPDATE changes SET name = ?, detail = NULL WHERE person_id = ?", ERASED_NAME, person_id)

    def finish(self, erasures: Mapping[str, Pieces]) -> bool:
        """False if the journal is in use, or the disk too full. Nothing can be logged while the file is rewritten,
        so that is done only if a piece is found, or cannot be ruled out."""
        database, sought = self._database, list(erasures.values())
        if not database.flush_journal():
            return False
        slack = slack_of(database) if any(sought) and None not in sought else b""
        if any(pieces is None or any(piece in slack for piece in pieces) for pieces in sought):
            if shutil.disk_usage(database.path).free < 2.2 * database.path.stat().st_size:
                return False
            database.run("VACUUM")
            if not database.flush_journal():
                return False
        with database.transaction():
            for person_id in erasures:
                database.run("UPDATE erased SET is_finished = 1 WHERE person_id = ?", person_id)
        return True


def _pieces(whole: bytes, stride: int) -> set[bytes]:
    return {whole[start : start + _PIECE_BYTES] for start in range(0, len(whole) - _PIECE_BYTES + 1, stride)}
