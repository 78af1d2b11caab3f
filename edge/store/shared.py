"""The bookkeeping of a shared roster: each person's stamp, what is on the broker, and who follows."""

from collections.abc import Iterable, Iterator

from edge.store.database import Database

ERASED = b"erased"  # in place of a stamp


class Shared:
    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def edits(self) -> int:
        """Rises with every change of a person or a rule."""
        return int(self._database.setting("edits"))

    def count_edit(self) -> None:
        self._database.set("edits", self.edits + 1)

    def stamps(self, prefix: str = "") -> Iterator[tuple[str, bytes]]:
        """Of those whose ids begin so, in order."""
        query = """SELECT id, stamp FROM people WHERE id >= ?1 AND id < ?2
            UNION ALL SELECT person_id, ?3 FROM erased WHERE person_id >= ?1 AND person_id < ?2 ORDER BY 1"""
        return self._database.rows(query, prefix, f"{prefix}~", ERASED)

    def stamp_of(self, person_id: str) -> bytes:
        return bytes(self._database.value("SELECT stamp FROM people WHERE id = ?", person_id))

    def set_stamp(self, person_id: str, stamp: bytes) -> None:
        self._database.run("UPDATE people SET stamp = ? WHERE id = ?", stamp, person_id)
        self.forget_erasure(person_id)

    def forget_erasure(self, person_id: str) -> None:
        self._database.run("DELETE FROM erased WHERE person_id = ?", person_id)

    def unpublished_people(self, limit: int) -> list[str]:
        query = """SELECT id FROM people LEFT JOIN published ON topic = 'people/' || id
            WHERE published.stamp IS NOT people.stamp ORDER BY published.stamp ISNULL, people.rowid DESC LIMIT ?"""
        return [person_id for (person_id,) in self._database.rows(query, limit)]

    def topics_to_clear(self) -> list[str]:
        query = """SELECT topic FROM published WHERE topic GLOB 'people/*' AND stamp IS NOT x''
            AND substr(topic, 8) NOT IN (SELECT id FROM people)"""
        return [topic for (topic,) in self._database.rows(query)]

    def published(self, pattern: str) -> dict[str, bytes | None]:
        return dict(self._database.rows("SELECT topic, stamp FROM published WHERE topic GLOB ?", pattern))

    def mark_published(self, stamps: dict[str, bytes]) -> None:
        """An empty stamp stands for a topic that has been cleared."""
        with self._database.transaction():
            for topic, stamp in stamps.items():
                self._database.run("INSERT OR REPLACE INTO published VALUES (?, ?)", topic, stamp)

    def doubt_published(self) -> None:
        """Cleared topics too: a broker that has gone back to an older save holds them again."""
        self._database.run("UPDATE published SET stamp = NULL")

    def doubt_also(self, topics: Iterable[str]) -> None:
        with self._database.transaction():
            for topic in topics:
                self._database.run("INSERT OR IGNORE INTO published VALUES (?, NULL)", topic)

    def forget_published(self) -> None:
        self._database.run("DELETE FROM published")

    def forget_followers(self) -> None:
        self._database.run("DELETE FROM followers")

    def followers(self) -> list[tuple[str, int, str]]:
        """(device, the version that it has, its condition)."""
        return list(self._database.rows("SELECT * FROM followers ORDER BY device"))

    def note_follower(self, device: str, version: int, condition: str) -> None:
        self._database.run("INSERT OR REPLACE INTO followers VALUES (?, ?, ?)", device, version, condition)
