"""Options and output that the commands share."""

import functools
import json
import os
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TextIO

import click
import platformdirs

from edge.errors import LassogateError, UsageError

if TYPE_CHECKING:
    from tqdm import tqdm

    from edge.gallery.engine import Engine
    from edge.site.state import State

Command = Callable[..., None]
_LONGEST_SECRET = 8192
PATH = click.Path(path_type=Path, readable=False)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
config_option = click.option("--config", type=PATH, metavar="FILE", help="Instead of config.toml in the state folder.")
state_option = click.option(
    "--state",
    "folder",
    type=PATH,
    metavar="DIR",
    envvar="LASSOGATE_STATE",
    default=lambda: platformdirs.user_data_path("lassogate"),
    help="The state folder. Default: $LASSOGATE_STATE, or ~/.local/share/lassogate.",
)


def with_state(command: Command) -> Command:
    """Adds --state and --config, and passes the opened state as the first argument."""

    @functools.wraps(command)
    def opening(folder: Path, config: Path | None, **options: Any) -> None:
        from edge.site.state import State

        state = State(folder, config)
        with closing(state):
            command(state, **options)

    return state_option(config_option(opening))


def load_engine(state: "State") -> "Engine":
    """With the stored faces brought up to date, which after an upgrade or a change of profile takes a while."""
    from edge.gallery.engine import Engine
    from edge.gallery.loader import GalleryLoader

    engine = Engine.of(state)
    vectors = GalleryLoader(state, state.config, engine.profile).vectors
    if missing := vectors.missing():
        for face_ids in progress("person", missing):
            vectors.rebuild(face_ids)
    return engine


def progress(unit: str, items: Iterable[Any] | None = None, total: int | None = None) -> "tqdm[Any]":
    """Shown only on a terminal, and only once the work has taken a second."""
    from tqdm import tqdm

    return tqdm(items, total=total, unit=unit, disable=None, delay=1, leave=False)


def say(line: str) -> None:
    _write(line, sys.stdout)


def warn(line: str) -> None:
    _write(line, sys.stderr)


def _write(line: str, stream: TextIO) -> None:
    from tqdm import tqdm  # slow to import, and the daemon has no use for it

    tqdm.write(printable(line), stream)
    stream.flush()


def say_json(value: object) -> None:
    say(json.dumps(value, ensure_ascii=False))


def say_table(rows: Iterable[Iterable[object]]) -> None:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def secret(prompt: str, twice: bool = False, file: Path | None = None, whole: bool = False) -> str:
    """Never from the command line, which other users can read. It is the first line, unless `whole`."""
    if file is None and sys.stdin.isatty():
        return str(click.prompt(prompt, hide_input=True, confirmation_prompt=twice, err=True))
    try:
        with reading(file or Path("-")) as opened:
            return (opened.read if whole else opened.readline)(_LONGEST_SECRET).decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError as error:
        raise UsageError(f"{file or 'standard input'} is not UTF-8 text") from error


def reading(path: Path) -> AbstractContextManager[IO[bytes]]:
    return nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb")


def output(path: Path, state: "State") -> AbstractContextManager[IO[bytes]]:
    """A file appears whole or not at all, and only its owner can read it."""
    from edge.files.private import replacing

    if str(path) == "-":
        return nullcontext(sys.stdout.buffer)
    if path.resolve() in state.own_files():
        raise UsageError(f"{path} is one of the terminal's own files; name another")
    if path.parent.is_dir() and not os.access(path.parent, os.W_OK):  # as for the service's user, in a home folder
        raise LassogateError(f"no permission to write {path}; give - in its place, and end the command with > FILE")
    return replacing(path)


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"


def printable(line: str) -> str:
    """A file's name can hold line breaks, and codes that a terminal obeys. The escapes are JSON's too."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda control: f"\\u{ord(control[0]):04x}", line)
