"""`backup` and `restore`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.common import PATH, counted, output, reading, say, secret, state_option, warn, with_state
from edge.errors import UsageError

if TYPE_CHECKING:
    from edge.site.state import State

_passphrase_option = click.option(
    "--passphrase-file", type=PATH, metavar="FILE", help="Instead of the keyboard or standard input."
)


@click.command()
@click.argument("file", type=PATH)
@_passphrase_option
@with_state
def backup(state: "State", file: Path, passphrase_file: Path | None) -> None:
    """Write everything to one encrypted FILE, or with - to standard output. The daemon can go on running."""
    from edge.site.backup import back_up

    with output(file, state) as opened:
        lacking = back_up(state, opened, secret("A passphrase for the backup", twice=True, file=passphrase_file))
    for path in lacking:
        warn(f"left out {path}: it is missing, or outside the configuration's folder")
    warn("Backed up. Without the passphrase, nobody can restore it.")


@click.command()
@click.argument("file", type=PATH)
@_passphrase_option
@click.option("--replace", is_flag=True, help="Lose the people and events that the state folder has now.")
@state_option
def restore(file: Path, passphrase_file: Path | None, replace: bool, folder: Path) -> None:
    """Make the state folder what it was at a backup, on this device or another."""
    from edge.site.backup import restore

    if str(file) == "-" and not passphrase_file:
        raise UsageError("a backup on standard input needs --passphrase-file")
    with reading(file) as opened:
        state = restore(folder, opened, secret("The backup's passphrase", file=passphrase_file), replace)
    say(f"Restored {state.config.device}, with {counted(state.people.count(), 'person', 'people')}, into {folder}")
    say("Whoever was removed after the backup is back. Check `lassogate people list` and `lassogate doctor`.")
