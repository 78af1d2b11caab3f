"""The people, their faces and the rules: every table of the main database."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from edge.errors import UsageError
from edge.store.cards import Cards
from edge.store.changes import Changes
from edge.store.database import Database
from edge.store.erasures import Erasures
from edge.store.migrations import MIGRATIONS
from edge.store.names import Names
from edge.store.people import People
from edge.store.rules import Groups, Holidays, WatchLists
from edge.store.shared import Shared
from edge.store.vault import Vault

if TYPE_CHECKING:
    from edge.store.faces import Faces
    from edge.store.fits import Fits

FOLLOWING = "sharing/following"


class Store:
    """The main database, opened with its key and brought to the current format."""

    def __init__(self, path: Path, key_file: Path, most_changes: int) -> None:
        self.folder = path.parent
        self.database = Database(path)
        self.database.migrate(MIGRATIONS)
        self.vault = Vault(key_file)
        # A wrong key is caught here, before anything is written under it.
        self.vault.open(self.database.setting("key_check") or b"", "key_check")
        self.people = People(self.database)
        self.names = Names(self.database)
        self.groups = Groups(self.database)
        self.holidays = Holidays(self.database)
        self.watch_lists = WatchLists(self.database)
        self.cards = Cards(self.database, self.vault)
        self.changes = Changes(self.database, most_changes)
        self.erasures = Erasures(self.database, self.names)
        self.shared = Shared(self.database)

    @cached_property
    def faces(self) -> "Faces":
        from edge.store.faces import Faces  # OpenCV is slow to import, and listing people needs none

        return Faces(self.database, self.vault)

    @cached_property
    def fits(self) -> "Fits":
        from edge.store.fits import Fits  # likewise numpy

        return Fits(self.database, self.vault)

    @property
    def locked_down(self) -> bool:
        return bool(self.database.setting("locked_down"))

    @locked_down.setter
    def locked_down(self, active: bool) -> None:
        self.database.set("locked_down", active)

    @property
    def following(self) -> str | None:
        """The terminal that owns the roster, if another does."""
        owner: str | None = self.database.setting(FOLLOWING)
        return owner

    def check_owned(self) -> None:
        if owner := self.following:
            raise UsageError(f"this terminal follows the roster of {owner}; change people and rules there")
