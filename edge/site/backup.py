"""A whole terminal in one encrypted file: the store, its key, the log, the configuration and the files it names."""

import os
import shutil
import tarfile
from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO

from edge.config.settings import CONFIG_FILE
from edge.errors import LassogateError
from edge.files.passphrases import check_strength
from edge.files.private import make_private_folder, replacing, sync_folder
from edge.site.encrypted_stream import Decrypting, Encrypting
from edge.site.scratch import scratch_in
from edge.site.state import (
    CERTIFICATE_FILE,
    DATABASE_FILE,
    KEY_FILE,
    RESTORED,
    InUseError,
    State,
    claimed,
    finish_restoring,
)
from edge.store.database import Database, is_open_elsewhere
from edge.store.errors import StoreError
from edge.store.log_schema import LOG_FILE


def back_up(state: State, file: IO[bytes], passphrase: str) -> list[Path]:
    """Returns the files that the configuration names but the backup lacks, since they lie outside its folder."""
    check_strength(passphrase, "passphrase")
    home = state.config_path.parent.resolve()
    files = {KEY_FILE: state.folder / KEY_FILE, CONFIG_FILE: state.config_path}
    if (state.folder / CERTIFICATE_FILE).exists():
        files[CERTIFICATE_FILE] = state.folder / CERTIFICATE_FILE
    named = [path.parent.resolve() / path.name for path in state.config.files()]
    lacking = [path for path in named if not (path.is_relative_to(home) and path.is_file())]
    files |= {str(path.relative_to(home)): path for path in named if path not in lacking}
    state.admin().record("backed up")
    with scratch_in(state.folder) as scratch:
        for database in (state.events.database, state.database):  # the log first, so that all its names are there
            database.copy_to(scratch / database.path.name)
            files[database.path.name] = scratch / database.path.name
        stream = Encrypting(file, passphrase)
        with tarfile.open(fileobj=stream, mode="w|", dereference=True, bufsize=2**16) as archive:
            for name, path in files.items():
                archive.add(path, name)
        stream.finish()
    return lacking


def restore(folder: Path, file: IO[bytes], passphrase: str, replace: bool) -> State:
    """The folder changes only once the whole backup has been read, and opens."""
    finish_restoring(folder)
    with ExitStack() as held:
        try:
            if (folder / KEY_FILE).exists():
                held.enter_context(claimed(folder))
        except InUseError as error:
            raise LassogateError(f"stop the daemon on {folder} first, as by `sudo systemctl stop lassogate`") from error
        if not replace and _holds_anything(folder):
            raise LassogateError(f"{folder} has a terminal's data; give --replace to lose that, or back it up first")
        stream = Decrypting(file, passphrase)
        make_private_folder(folder)
        with scratch_in(folder) as scratch:
            _unpack(stream, staged := scratch / RESTORED)
            _check(staged)
            if is_open_elsewhere(folder / DATABASE_FILE):  # it would go on to write under the old key
                raise LassogateError(f"another command is using {folder}; end it first. Nothing was changed")
            (staged / RESTORED).touch()
            sync_folder(staged)
            staged.replace(folder / RESTORED)
        return State(folder)


def _holds_anything(folder: Path) -> bool:
    try:
        for name in (DATABASE_FILE, LOG_FILE):
            if (folder / name).exists():
                with closing(Database(folder / name)) as database:
                    query = "SELECT name FROM sqlite_schema WHERE name IN ('people', 'groups', 'events')"
                    if any(database.value(f"SELECT 1 FROM {table} LIMIT 1") for (table,) in list(database.rows(query))):
                        return True
        return False
    except StoreError:
        return True


def _unpack(stream: Decrypting, staged: Path) -> None:
    try:
        with tarfile.open(fileobj=stream, mode="r|", bufsize=2**16) as archive:
            for member in archive:
                path = Path(os.path.normpath(staged / member.name))
                content = archive.extractfile(member) if member.isfile() else None
                if content is None or not path.is_relative_to(os.path.normpath(staged)):
                    raise tarfile.TarError(f"{member.name!r} has no place in it")
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                with replacing(path) as file:
                    shutil.copyfileobj(content, file)
    except tarfile.TarError as error:
        raise LassogateError(f"the backup is damaged ({error}); nothing was changed") from error
    stream.readall()


def _check(staged: Path) -> None:
    state = State(staged)
    with closing(state):
        for database in (state.database, state.events.database):
            if (verdict := database.value("PRAGMA quick_check(1)")) != "ok":
                raise LassogateError(f"the backup's {database.path.name} is damaged ({verdict}); nothing was changed")
        state.admin().record("restored from a backup")
