"""The state folder: the configuration, the key and the database."""

import fcntl
import re
import secrets
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

from edge.config.settings import CONFIG_FILE, load_config
from edge.errors import LassogateError, UsageError
from edge.files.private import check_not_shared, create_private, make_private_folder, sync_folder
from edge.recognition.settings import ProfileName
from edge.store.cards import Cards
from edge.store.changes import Changes
from edge.store.database import Database
from edge.store.event_log import EventLog
from edge.store.people import People
from edge.store.rules import Groups, Holidays, WatchLists
from edge.store.shared import Shared
from edge.store.traces import Traces
from edge.store.vault import KEY_BYTES, Vault

if TYPE_CHECKING:
    from edge.store.faces import Faces
    from edge.store.fits import Fits

KEY_FILE, DATABASE_FILE = "store.key", "lassogate.db"
CERTIFICATE_FILE = "console.pem"  # with its key
RESTORED = "restored"  # a folder of checked files, which are to replace those beside it
UNFINISHED = "unfinished"  # a folder for the copies that a backup or a restore works on
FOLLOWING = "sharing/following"


class State:
    def __init__(self, folder: Path, config_path: Path | None = None) -> None:
        finish_restoring(folder)
        if not (folder / DATABASE_FILE).exists():
            raise UsageError(f"{folder} is not a state folder; make one with `lassogate init`, or give --state")
        self.folder, self.config_path = folder, config_path or folder / CONFIG_FILE
        self.config = load_config(self.config_path)
        self.database = Database(folder / DATABASE_FILE)
        self.vault = Vault(folder / KEY_FILE)
        # A wrong key is caught here, before anything is written under it.
        self.vault.open(self.database.setting("key_check") or b"", "key_check")
        self.people = People(self.database)
        self.events = EventLog(self.database, self.config.log.max_events, self.config.log.max_mb)
        self.groups, self.holidays = Groups(self.database), Holidays(self.database)
        self.watch_lists, self.cards = WatchLists(self.database), Cards(self.database, self.vault)
        self.changes = Changes(self.database, self.config.log.max_events)
        self.traces, self.shared = Traces(self.database, self.events), Shared(self.database)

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

    def own_files(self) -> set[Path]:
        names = (KEY_FILE, CERTIFICATE_FILE, *(DATABASE_FILE + suffix for suffix in ("", "-wal", "-shm")))
        return {
            path.resolve() for path in (*(self.folder / name for name in names), self.config_path, *self.config.files())
        }

    def check_owned(self) -> None:
        if owner := self.following:
            raise UsageError(f"this terminal follows the roster of {owner}; change people and rules there")


class InUseError(LassogateError):
    pass


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Held by the daemon. Two would take turns at the broker, and at the camera."""
    with (folder / KEY_FILE).open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise InUseError(f"a daemon is running on {folder} already") from error
        yield


def finish_restoring(folder: Path) -> None:
    """A database and its key cannot be exchanged in one step. After a power cut, this picks up where it was."""
    staged = folder / RESTORED
    if not (staged / RESTORED).exists():
        return
    if (staged / DATABASE_FILE).exists():
        for journal in folder.glob(f"{DATABASE_FILE}-*"):
            journal.unlink()
    for file in [path for path in staged.rglob("*") if path.is_file() and path != staged / RESTORED]:
        (target := folder / file.relative_to(staged)).parent.mkdir(0o700, parents=True, exist_ok=True)
        file.replace(target)
    sync_folder(folder)
    shutil.rmtree(staged)


def check_unused(folder: Path) -> None:
    if (folder / DATABASE_FILE).exists():
        raise LassogateError(f"{folder} is a state folder already, and is left as it is")
    check_not_shared(folder)


def create_state(folder: Path, profile: ProfileName, config_path: Path | None = None) -> Path:
    """Returns the configuration's path. One that exists is kept, as is a key."""
    check_unused(folder)
    make_private_folder(folder)
    device = re.sub(r"[^A-Za-z0-9_-]", "-", socket.gethostname().partition(".")[0])[:64] or "lassogate"
    template = Template(Path(__file__).with_name("config_template.toml").read_text("utf-8"))
    config_path = config_path or folder / CONFIG_FILE
    create_private(config_path, template.substitute(device=device, profile=profile).encode())
    create_private(folder / KEY_FILE, secrets.token_bytes(KEY_BYTES))
    draft = folder / f"{DATABASE_FILE}.new"  # so that an interrupted `init` can be run again
    create_private(draft, b"")
    database = Database(draft)
    database.set("key_check", Vault(folder / KEY_FILE).seal(b"", "key_check"))
    database.close()
    draft.rename(folder / DATABASE_FILE)
    return config_path
