"""What `lassogate fit` has learned, as plain arrays. They are made of faces, so they are encrypted."""

import io
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from edge.store.database import Database
from edge.store.vault import Vault

Arrays = Mapping[str, NDArray[np.float32]]


class Fits:
    def __init__(self, database: Database, vault: Vault) -> None:
        self._database, self._vault = database, vault

    def load(self, keys: Iterable[str]) -> dict[str, Arrays]:
        """Those that are there, and sound."""
        found: dict[str, Arrays] = {}
        for key in keys:
            if packed := self._vault.open_if_sound(self._database.setting(f"fit/{key}"), key):
                found[key] = dict(np.load(io.BytesIO(packed), allow_pickle=False))
        return found

    def replace_all(self, fits: Mapping[str, Arrays], person_ids: Iterable[str] = ()) -> None:
        """Earlier ones are erased. `person_ids` are those whose faces went into these."""
        with self._database.transaction():
            self._database.run("DELETE FROM settings WHERE key GLOB 'fit/*'")
            self._database.run("DELETE FROM fitted_on")
            for key, arrays in fits.items():
                np.savez(packed := io.BytesIO(), **arrays)  # type: ignore[arg-type]
                self._database.set(f"fit/{key}", self._vault.seal(packed.getvalue(), key))
            for person_id in set(person_ids):
                self._database.run("INSERT INTO fitted_on VALUES (?)", person_id)
        self._database.flush_journal()
