"""`people list`, `show`, `rename` and `remove`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from edge.access.people import Person, clean_name
from edge.cli.common import json_option, say, say_json, say_table, with_state

if TYPE_CHECKING:
    from edge.service.state import State

_HEADINGS = ("Name", "Faces", "Allowed", "Watch lists", "Enrolled")


def _cells(person: Person) -> tuple[object, ...]:
    allowed, lists = "yes" if person.allowed else "no", ", ".join(person.watch_lists) or "-"
    return person.name, person.faces, allowed, lists, person.enrolled[:10]


@click.group()
def people() -> None:
    """List, show, rename or remove people. A running daemon follows at once."""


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
        say_table([*zip(_HEADINGS, _cells(person), strict=True), ("Id", person.id)])


@people.command()
@click.argument("name")
@click.argument("new_name")
@with_state
def rename(state: "State", name: str, new_name: str) -> None:
    """Give a person another name. Their id stays."""
    state.people.rename(clean_name(name), clean_name(new_name))
    say(f"Renamed {name} to {new_name}")


@people.command()
@click.argument("name")
@with_state
def remove(state: "State", name: str) -> None:
    """Remove a person, with their faces and vectors."""
    state.people.remove(clean_name(name))
    say(f"Removed {name}")
