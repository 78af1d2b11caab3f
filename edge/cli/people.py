"""`people list`, `show`, `set`, `rename`, `export`, `remove` and `erase`."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.access.people import Person, clean_name
from edge.access.schedule import day_of
from edge.cli.common import PATH, json_option, output, say, say_json, say_table, warn, with_state
from edge.errors import UsageError

if TYPE_CHECKING:
    from edge.site.state import State

_HEADINGS = ("Name", "Faces", "Allowed", "Watch lists", "Enrolled", "Groups", "Cards", "Valid")


def _cells(person: Person) -> tuple[object, ...]:
    allowed, lists = "yes" if person.allowed else "no", ", ".join(person.watch_lists) or "-"
    dates = " ".join(
        f"{word} {day}" for word, day in (("from", person.valid_from), ("until", person.valid_until)) if day
    )
    terms = ", ".join(person.groups) or "-", person.cards, "suspended" if person.suspended else dates or "-"
    return person.name, person.faces, allowed, lists, person.enrolled[:10], *terms


@click.group()
def people() -> None:
    """List, show, change or remove people. A running daemon follows at once."""


@people.command("list")
@json_option
@with_state
def list_people(state: "State", as_json: bool) -> None:
    """List everybody who is enrolled."""
    everybody = state.people.all()
    if as_json:
        say_json([asdict(person) for person in everybody])
    elif everybody:
        say_table([_HEADINGS, *map(_cells, everybody)])
    else:
        say("Nobody is enrolled.")


@people.command()
@click.argument("name")
@json_option
@with_state
def show(state: "State", name: str, as_json: bool) -> None:
    """Show one person."""
    person = state.people.require(clean_name(name))
    if as_json:
        say_json(asdict(person))
    else:
        _describe(state, person)


@people.command("set")
@click.argument("name")
@click.option("--allow/--no-allow", default=None, help="Access at all hours.")
@click.option("--group", multiple=True, metavar="NAME", help="Join a group.")
@click.option("--no-group", multiple=True, metavar="NAME", help="Leave a group.")
@click.option("--watch", multiple=True, metavar="LIST", help="Put on a watch list.")
@click.option("--no-watch", multiple=True, metavar="LIST", help="Take off a watch list.")
@click.option("--from", "first", metavar="DAY", help="The first day of access, as in 2027-12-01, or `none`.")
@click.option("--until", "last", metavar="DAY", help="The last day of access, or `none`.")
@click.option("--suspend/--resume", default=None, help="Stop all access, and keep the rest as it is.")
@click.option("--consent", metavar="NOTE", help='Record that they consent, and how: "signed form". Or `none`.')
@with_state
def set_terms(
    state: "State",
    name: str,
    allow: bool | None,
    group: Sequence[str],
    no_group: Sequence[str],
    watch: Sequence[str],
    no_watch: Sequence[str],
    first: str | None,
    last: str | None,
    suspend: bool | None,
    consent: str | None,
) -> None:
    """Change when a person may come in."""
    with state.database.transaction():
        old = state.people.require(clean_name(name))
        new = replace(
            old,
            allowed=old.allowed if allow is None else allow,
            suspended=old.suspended if suspend is None else suspend,
            groups=_changed(old.groups, group, no_group),
            watch_lists=_changed(old.watch_lists, watch, no_watch),
            valid_from=_day(first, old.valid_from),
            valid_until=_day(last, old.valid_until),
            consent=old.consent if consent is None else None if consent.lower() == "none" else consent or None,
        )
        new = state.admin().set_terms(new)
    _describe(state, new)


def _changed(names: Sequence[str], added: Sequence[str], removed: Sequence[str]) -> tuple[str, ...]:
    """A misspelt removal is an error, or access that was meant to end would go on."""
    unwanted = set(map(clean_name, removed))
    for stray in unwanted - set(names):
        raise UsageError(f"this person is not in {stray!r}, but in: {', '.join(names) or 'none'}")
    return tuple(sorted({*names, *map(clean_name, added)} - unwanted))


def _day(given: str | None, old: str | None) -> str | None:
    return old if given is None else None if given.lower() == "none" else day_of(given).isoformat()


def _describe(state: "State", person: Person) -> None:

    reason = state.rules.denial_for(person)
    now = ("May enter now", f"no: {reason}" if reason else "yes")
    consent = f"{person.consent} ({(person.consent_at or '')[:10]})" if person.consent else "-"
    more = ("Consent", consent), ("Last seen", person.last_seen or "-"), ("Id", person.id)
    say_table([*zip(_HEADINGS, _cells(person), strict=True), *more, now])


@people.command()
@click.argument("name")
@click.argument("new_name")
@with_state
def rename(state: "State", name: str, new_name: str) -> None:
    """Give a person another name. Their id stays."""
    state.admin().rename(state.people.require(clean_name(name)), new_name)
    say(f"Renamed {name} to {new_name}")


@people.command()
@click.argument("name")
@with_state
def remove(state: "State", name: str) -> None:
    """Remove a person, with their faces and vectors. The logs keep their name."""
    for note in state.admin().remove(state.people.require(clean_name(name))):
        warn(note)
    say(f"Removed {name}")


@people.command()
@click.argument("name")
@with_state
def erase(state: "State", name: str) -> None:
    """Remove a person, if they are still enrolled, and take their name out of the logs."""
    for note in state.admin().erase(clean_name(name)):
        warn(note)
    say(f"Erased {name}")


@people.command()
@click.argument("name")
@click.argument("file", type=PATH)
@with_state
def export(state: "State", name: str, file: Path) -> None:
    """Write all that is held about a person to a ZIP file, or with - to standard output."""
    from edge.site.admin import CLI
    from edge.site.person_export import export_person

    person = state.people.require(clean_name(name))
    with output(file, state) as opened:
        export_person(state, person, opened, CLI)
