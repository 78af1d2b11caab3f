"""The state folder: the configuration, the key and the database."""

import fcntl
import os
import re
import secrets
import socket
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

from edge.errors import LassogateError, UsageError
from edge.recognition.settings import ProfileName
from edge.service.config import CONFIG_FILE, load_config
from edge.store.database import Database
from edge.store.event_log import EventLog
from edge.store.people import People
from edge.store.rules import Cards, Groups, Holidays, WatchLists
from edge.store.vault import KEY_BYTES, Vault

if TYPE_CHECKING:
    from edge.store.faces import Faces
    from edge.store.fits import Fits

KEY_FILE, DATABASE_FILE = "store.key", "lassogate.db"


class State:
    def __init__(self, folder: Path, config_path: Path | None = None) -> None:
        if not (folder / DATABASE_FILE).exists():
            raise UsageError(f"{folder} is not a state folder; make one with `lassogate init`, or give --state")
        self.folder = folder
        self.config = load_config(config_path or folder / CONFIG_FILE)
        self.database = Database(folder / DATABASE_FILE)
        self.vault = Vault(folder / KEY_FILE)
        # A wrong key is caught here, before anything is written under it.
        self.vault.open(self.database.setting("key_check") or b"", "key_check")
        self.people = People(self.database)
        self.events = EventLog(self.database, self.config.log.max_events, self.config.log.max_mb)
        self.groups, self.holidays = Groups(self.database), Holidays(self.database)
        self.watch_lists, self.cards = WatchLists(self.database), Cards(self.database, self.vault)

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

    @contextmanager
    def claimed_by_daemon(self) -> Iterator[None]:
        """Two daemons would take turns at the broker, and at the camera."""
        with (self.folder / KEY_FILE).open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise LassogateError(f"a daemon is running on {self.folder} already") from error
            yield


def check_unused(folder: Path) -> None:
    if (folder / DATABASE_FILE).exists():
        raise LassogateError(f"{folder} is a state folder already, and is left as it is")
    if folder.is_dir() and folder.stat().st_mode & stat.S_ISVTX:
        raise UsageError(f"{folder} is shared by all users, and cannot be made private; name a new folder in it")


def create_state(folder: Path, profile: ProfileName, config_path: Path | None = None) -> Path:
    """Returns the configuration's path. One that exists is kept, as is a key."""
    check_unused(folder)
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    device = re.sub(r"[^A-Za-z0-9_-]", "-", socket.gethostname().partition(".")[0])[:64] or "lassogate"
    template = Template(Path(__file__).with_name("config_template.toml").read_text("utf-8"))
    config_path = config_path or folder / CONFIG_FILE
    _create_private(config_path, template.substitute(device=device, profile=profile).encode())
    _create_private(folder / KEY_FILE, secrets.token_bytes(KEY_BYTES))
    draft = folder / f"{DATABASE_FILE}.new"  # so that an interrupted `init` can be run again
    _create_private(draft, b"")
    database = Database(draft)
    database.set("key_check", Vault(folder / KEY_FILE).seal(b"", "key_check"))
    database.close()
    draft.rename(folder / DATABASE_FILE)
    return config_path


def _create_private(path: Path, content: bytes) -> None:
    if not path.exists():
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
