"""`roster import` and `export`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.common import PATH, counted, json_option, output, progress, reading, say, say_json, warn, with_state
from edge.errors import LassogateError, UsageError

if TYPE_CHECKING:
    from edge.site.state import State


@click.group()
def roster() -> None:
    """People, their groups, cards and dates as a CSV file."""


@roster.command("import")
@click.argument("file", type=PATH)
@click.option("--dry-run", is_flag=True, help="Only say what would change.")
@click.option("--dates", type=click.Choice(["dmy", "mdy", "ymd"]), help="The order in dates such as 01/02/2027.")
@click.option("--encoding", default="utf-8", help="For a file that is not Unicode, as in windows-1252.")
@click.option("--ignore", multiple=True, metavar="HEADING", help="Pass over this column. May be repeated.")
@json_option
@with_state
def import_file(
    state: "State", file: Path, dry_run: bool, dates: str | None, encoding: str, ignore: tuple[str, ...], as_json: bool
) -> None:
    """Add and change people. A fault in any row changes nothing. Nobody is removed."""
    from edge.enrolment.roster_file.importing import Options, beside, import_roster
    from edge.enrolment.roster_file.table import MAX_BYTES, RosterError
    from edge.site.admin import CLI

    with reading(file) as opened:
        content, options = opened.read(MAX_BYTES + 1), Options(dry_run, encoding, dates, ignore)
    try:
        with progress("photo") as bar:
            result = import_roster(state, content, beside(file.parent), options, CLI, bar.update)
    except RosterError as error:
        for line in error.lines[:-1]:
            warn(f"error: {file}: {line}")
        raise LassogateError(f"{file}: {error.lines[-1]}. Nothing was imported.") from error
    for path, reason in result.skipped.items():
        warn(f"skipped {path}: {reason}")
    if as_json:
        say_json(asdict(result))
    else:
        for line in result.lines(dry_run):
            say(line)


@roster.command("export")
@click.argument("file", type=PATH, default="-")
@click.option("--photos", is_flag=True, help="Also save everybody's faces, unencrypted, in a folder beside FILE.")
@click.option("--no-cards", is_flag=True, help="Leave out the card numbers and PINs.")
@with_state
def export_file(state: "State", file: Path, photos: bool, no_cards: bool) -> None:
    """Write the roster to FILE, or to standard output."""
    from edge.enrolment.roster_file.exporting import export_roster
    from edge.site.admin import CLI

    if photos and str(file) == "-":
        raise UsageError("--photos needs a FILE, beside which they are saved")
    with output(file, state) as opened:
        unknown = export_roster(
            state, opened, CLI, not no_cards, file.with_name(f"{file.stem}-photos") if photos else None
        )
    if unknown:
        warn(f"left out the cards of {counted(unknown, 'person', 'people')}: only their hashes are stored here")
