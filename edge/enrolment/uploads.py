"""Enrolling and importing uploaded files, in a process of their own: one phone photo can take more memory to
decode than the daemon has to spare, and a faulty decoder must not take the door down with it."""

import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO

import msgspec

from edge.enrolment.enrolment import Enrolment, Terms
from edge.enrolment.roster_file.importing import Options, import_roster
from edge.enrolment.roster_file.table import MAX_BYTES, RosterError
from edge.errors import LassogateError
from edge.files.listing import is_clip
from edge.gallery.engine import Engine
from edge.site.state import State

_LONGEST_S = 1800
_MOST_DETAILS = 1000
_one_at_a_time = threading.Lock()

Upload = tuple[str, IO[bytes]]  # the sender's name for it, and a file that has no name here


@dataclass(frozen=True, slots=True)
class Task:
    """With `options`, the first file is a roster. Otherwise all show the person who is named."""

    by: str
    name: str = ""
    terms: Terms = field(default_factory=Terms)
    options: Options | None = None


@dataclass(frozen=True, slots=True)
class UploadResult:
    """What the console has to say about an upload."""

    is_done: bool
    lines: list[str]


def work_on(state: State, task: Task, uploads: Sequence[Upload]) -> UploadResult:
    if not _one_at_a_time.acquire(blocking=False):
        raise LassogateError("another upload is being worked on; try again in a moment")
    try:
        files = [(name, file.fileno()) for name, file in uploads]
        job = msgspec.json.encode((str(state.folder), str(state.config_path), task, files))
        command, descriptors = [sys.executable, "-P", "-m", __name__], [descriptor for _, descriptor in files]
        done = subprocess.run(
            command, input=job, capture_output=True, pass_fds=descriptors, timeout=_LONGEST_S, check=True
        )
    except subprocess.SubprocessError as error:
        raise LassogateError("the upload could not be worked through; try fewer or smaller files") from error
    finally:
        _one_at_a_time.release()
    return msgspec.json.decode(done.stdout, type=UploadResult)


def _enrol(state: State, task: Task, names: dict[Path, str]) -> UploadResult:
    enrolment = Enrolment(state, Engine.of(state), task.by, most_workers=1)  # the door needs the other cores
    result = enrolment.enrol(task.name, list(names), task.terms, lambda: None)
    skipped = [f"Skipped {names[path]}: {reason}" for path, reason in (result.known | result.skipped).items()]
    return UploadResult(bool(result.used or result.known), [f"Faces added for {task.name}: {result.added}", *skipped])


def _import(state: State, task: Task, options: Options, names: dict[Path, str]) -> UploadResult:
    roster, *photos = names

    def locate(cell: str) -> list[Path]:
        found = [path for path in photos if names[path] == PurePosixPath(cell.replace("\\", "/")).name]
        if len(found) != 1:
            raise LassogateError(f"{len(found) or 'none'} of the chosen photos is named as {cell!r}")
        return found

    with roster.open("rb") as file:
        result = import_roster(state, file.read(MAX_BYTES + 1), locate, options, task.by)
    *details, summary = result.lines(options.dry_run)
    skipped = [f"Skipped {names[Path(path)]}: {reason}" for path, reason in result.skipped.items()]
    if len(details) > _MOST_DETAILS:
        details[_MOST_DETAILS:] = ["and more"]
    return UploadResult(True, [summary, *skipped, *details])


def _work() -> UploadResult:
    folder, config, task, files = msgspec.json.decode(
        sys.stdin.buffer.read(), type=tuple[str, str, Task, list[tuple[str, int]]]
    )
    with tempfile.TemporaryDirectory() as links:
        names = {Path(links, f"{descriptor}{'.mp4' * is_clip(Path(name))}"): name for name, descriptor in files}
        for link in names:
            link.symlink_to(f"/dev/fd/{link.stem}")
        try:
            state = State(Path(folder), Path(config))
            return _import(state, task, task.options, names) if task.options else _enrol(state, task, names)
        except RosterError as error:
            return UploadResult(False, ["Nothing was imported.", *error.lines])
        except LassogateError as error:
            return UploadResult(False, [str(error)])


if __name__ == "__main__":
    sys.stdout.buffer.write(msgspec.json.encode(_work()))
