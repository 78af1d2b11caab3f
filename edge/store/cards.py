"""Cards and PINs. Each is found by a keyed hash, and its number is kept encrypted, for the roster's export."""

import hmac
from collections.abc import Iterable

from edge.access.people import Person
from edge.errors import LassogateError
from edge.store.database import Database
from edge.store.vault import Vault

_ADOPTED_KEY = "card_key"


class Cards:
    """Numbers have been through `clean_card`."""

    def __init__(self, database: Database, vault: Vault) -> None:
        self._database, self._vault = database, vault

    @property
    def key(self) -> bytes:
        """There are few enough numbers to try them all against a plain hash."""
        adopted = self._database.setting(_ADOPTED_KEY)
        return self._vault.open(adopted, _ADOPTED_KEY) if adopted else self._vault.card_key

    def adopt_key(self, key: bytes) -> None:
        """Another terminal's, so as to know its cards. Those hashed with a different one are dropped."""
        if key != self.key:
            self._database.run("DELETE FROM cards")
            self._database.set(_ADOPTED_KEY, self._vault.seal(key, _ADOPTED_KEY))

    def holder(self, number: str) -> str | None:
        query = "SELECT person_id FROM cards WHERE digest = ?"
        person_id: str | None = self._database.value(query, self._digest(number))
        return person_id

    def numbers(self, person_id: str) -> list[str | None]:
        """None for a card of which there is only the hash."""
        rows = self._database.rows("SELECT sealed FROM cards WHERE person_id = ?", person_id)
        return [sealed and self._vault.open(sealed, f"{person_id}/card").decode() for (sealed,) in rows]

    def add(self, person: Person, number: str) -> None:
        with self._database.transaction():
            if self.holder(number) not in (None, person.id):
                raise LassogateError("somebody else holds this number")
            sealed = self._vault.seal(number.encode(), f"{person.id}/card")
            self._database.run("INSERT OR REPLACE INTO cards VALUES (?, ?, ?)", self._digest(number), person.id, sealed)

    def remove(self, person: Person, number: str | None) -> int:
        """All of the person's, if no number is given. Returns how many."""
        statement = "DELETE FROM cards WHERE person_id = ? AND digest = coalesce(?, digest) RETURNING 1"
        return len(list(self._database.rows(statement, person.id, number and self._digest(number))))

    def digests(self, person_id: str) -> list[bytes]:
        return [digest for (digest,) in self._database.rows("SELECT digest FROM cards WHERE person_id = ?", person_id)]

    def set_digests(self, person_id: str, digests: Iterable[bytes]) -> None:
        self._database.run("DELETE FROM cards WHERE person_id = ?", person_id)
        for digest in digests:
            self._database.run("INSERT OR REPLACE INTO cards VALUES (?, ?, NULL)", digest, person_id)

    def _digest(self, number: str) -> bytes:
        return hmac.digest(self.key, number.encode(), "sha256")
