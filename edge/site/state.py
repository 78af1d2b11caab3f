"""The state folder: the configuration, the key, the store and the event log."""

import fcntl
import re
import secrets
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from string import Template

from edge.config.settings import CONFIG_FILE, load_config
from edge.errors import LassogateError, UsageError
from edge.files.private import check_not_shared, create_private, make_private_folder, sync_folder
from edge.recognition.settings import ProfileName
from edge.site.access_rules import AccessRules
from edge.site.admin import CLI, Admin
from edge.site.clock import Clock
from edge.site.scratch import clear_abandoned
from edge.store.database import Database
from edge.store.errors import StoreError
from edge.store.event_log import EventLog
from edge.store.log_schema import LOG_FILE, LOG_MIGRATIONS
from edge.store.migrations import MIGRATIONS
from edge.store.store import Store
from edge.store.vault import KEY_BYTES, Vault

KEY_FILE, DATABASE_FILE = "store.key", "lassogate.db"
CERTIFICATE_FILE = "console.pem"  # with its key
RESTORED = "restored"  # a folder of checked files, which are to replace those beside it
_LOG_PATIENCE_S = 1.0  # the log has one writer, so any wait for it is a fault


class State(Store):
    """An opened state folder: the store, with the configuration and the event log beside it."""

    def __init__(self, folder: Path, config_path: Path | None = None) -> None:
        finish_restoring(folder)
        clear_abandoned(folder)
        if not (folder / DATABASE_FILE).exists():
            raise UsageError(f"{folder} is not a state folder; make one with `lassogate init`, or give --state")
        self.config_path = config_path or folder / CONFIG_FILE
        self.config = config = load_config(self.config_path)
        super().__init__(folder / DATABASE_FILE, folder / KEY_FILE, most_changes=config.log.max_events)
        self.events = EventLog(_open_log(folder), self.database, config.log.max_events, config.log.max_mb)
        self.clock = Clock(self.events, config.clock.trust_unsynchronised)
        self.rules = AccessRules(self, self.clock, config.clock.time_zone, config.device)

    def admin(self, by: str = CLI) -> Admin:
        """`by` is who the record of changes will name."""
        return Admin(self, self.clock, by)

    def close(self) -> None:
        """This thread's connections."""
        self.database.close()
        self.events.database.close()

    def own_files(self) -> set[Path]:
        databases = (name + suffix for name in (DATABASE_FILE, LOG_FILE) for suffix in ("", "-wal", "-shm"))
        inside = (self.folder / name for name in (KEY_FILE, CERTIFICATE_FILE, *databases))
        return {path.resolve() for path in (*inside, self.config_path, *self.config.files())}


def _open_log(folder: Path) -> Database:
    """A log that has been taken away is begun anew. A damaged one stops only what reads or writes it."""
    log = Database(folder / LOG_FILE, _LOG_PATIENCE_S)
    with suppress(StoreError, OSError):
        if not log.path.exists():
            log.path.touch(0o600)
        log.migrate(LOG_MIGRATIONS)
    return log


class InUseError(LassogateError):
    """A daemon has the state folder."""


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
    if (staged / DATABASE_FILE).exists() or (staged / LOG_FILE).exists():
        for journal in (*folder.glob(f"{DATABASE_FILE}-*"), *folder.glob(f"{LOG_FILE}-*")):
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
    draft = folder / Path(DATABASE_FILE).with_suffix(".new")  # so that an interrupted `init` can be run again
    create_private(draft, b"")
    database = Database(draft)
    database.migrate(MIGRATIONS)
    database.set("key_check", Vault(folder / KEY_FILE).seal(b"", "key_check"))
    database.close()
    draft.rename(folder / DATABASE_FILE)
    return config_path
