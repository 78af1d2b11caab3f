"""`enroll` and `import`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge.access.people import clean_name
from edge.cli.common import (
    PATH,
    Command,
    counted,
    json_option,
    load_engine,
    progress,
    say,
    say_json,
    warn,
    with_state,
)
from edge.errors import LassogateError, UsageError

if TYPE_CHECKING:
    from edge.site.state import State


def _enrolment_options(command: Command) -> Command:
    for option in (
        json_option,
        click.option("--force", is_flag=True, help="Take faces that seem to be somebody else's, as a twin's do."),
        click.option("--watch", multiple=True, metavar="LIST", help="Put on this watch list. May be repeated."),
        click.option(
            "--group", multiple=True, metavar="NAME", help="Give access in this group's hours. May be repeated."
        ),
        click.option("--consent", metavar="NOTE", help='Record that they consent, and how: "signed form".'),
        click.option("--allow", is_flag=True, help="Give access at all hours."),
    ):
        command = option(command)
    return with_state(command)


@click.command()
@click.argument("name")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PATH)
@_enrolment_options
def enroll(state: "State", name: str, files: Sequence[Path], **options: Any) -> None:
    """Enrol a person from photos or clips, or add to one who is enrolled."""
    from edge.files.listing import files_below

    paths = [path for given in files for path in (files_below(given) if given.is_dir() else [given])]
    _enrol(state, {clean_name(name): paths}, {}, **options)


@click.command("import")
@click.argument("source", metavar="FOLDER", type=PATH)
@_enrolment_options
def import_folder(state: "State", source: Path, **options: Any) -> None:
    """Enrol everybody in a folder that has a sub-folder for each person."""
    from edge.files.listing import entries, files_below

    people: dict[str, list[Path]] = {}
    skipped = {}
    for entry in entries(source):
        try:
            files = files_below(entry) if entry.is_dir() else None
            if not files:
                raise UsageError("the folder is empty" if entry.is_dir() else "not inside a person's sub-folder")
            people.setdefault(clean_name(entry.name), []).extend(files)
        except LassogateError as fault:
            skipped[entry] = str(fault)
    _enrol(state, people, skipped, **options)


def _enrol(
    state: "State",
    people: dict[str, list[Path]],
    skipped: dict[Path, str],
    allow: bool,
    watch: Sequence[str],
    group: Sequence[str],
    force: bool,
    consent: str | None,
    as_json: bool,
) -> None:
    from edge.enrolment.enrolment import Enrolment, Terms

    state.check_owned()
    if not any(people.values()) and not skipped:
        raise LassogateError("the folder holds no files")
    groups = [state.groups.require(clean_name(name)).name for name in group]
    terms = Terms(
        allow, [clean_name(name) for name in watch], force, groups, consent and clean_name(consent, "note of consent")
    )
    enrolment = Enrolment(state, load_engine(state))
    _report_skipped(skipped)
    results = []
    try:
        with progress("file", total=sum(map(len, people.values()))) as bar:
            for result in enrolment.enrol_all(people, terms, bar.update):
                results.append(result)
                _report_skipped(result.known | result.skipped)
                skipped |= result.skipped
    finally:
        enrolment.finish()
    enrolled = [result for result in results if result.used or result.known]
    added = sum(result.added for result in results)
    if as_json:
        known = {path: reason for result in results for path, reason in result.known.items()}
        say_json(
            {
                "added": added,
                "people": [{"name": result.name, "added": result.added} for result in enrolled],
                "skipped": [{"file": str(path), "reason": reason} for path, reason in (skipped | known).items()],
            }
        )
    elif enrolled:
        who = enrolled[0].name if len(enrolled) == 1 else counted(len(enrolled), "person", "people")
        unusable = f"; {counted(len(skipped), 'file')} unusable" if skipped else ""
        say(f"Added {counted(added, 'face')} for {who}{unusable}")
    if not enrolled:
        sys.exit(1)


def _report_skipped(reasons: dict[Path, str]) -> None:
    for path, reason in reasons.items():
        warn(f"skipped {path}: {reason}")
