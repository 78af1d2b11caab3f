"""`groups`, `holidays`, `watchlists` and `cards`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from edge.access.cards import clean_card
from edge.access.people import SEVERITIES, clean_name
from edge.access.schedule import Group, day_of
from edge.cli.common import counted, json_option, say, say_json, say_table, secret, with_state
from edge.errors import UsageError

if TYPE_CHECKING:
    from edge.site.state import State


@click.group()
def groups() -> None:
    """Groups, whose weekly hours say when their members may come in."""


@groups.command("set")
@click.argument("name")
@click.option("--hours", multiple=True, help='As in "mon-fri 08:00-18:00". Repeat for more; they replace the old.')
@click.option("--on-holidays/--not-on-holidays", default=None, help="Whether the hours hold on holidays. At first, no.")
@click.option("--time-zone", metavar="ZONE", help="Instead of the terminal's; `none` to go back to that.")
@click.option(
    "--door", "doors", multiple=True, metavar="DEVICE", help="Only this door. Repeat for more; `all` undoes it."
)
@with_state
def set_group(
    state: "State",
    name: str,
    hours: tuple[str, ...],
    on_holidays: bool | None,
    time_zone: str | None,
    doors: tuple[str, ...],
) -> None:
    """Make a group, or change one."""
    with state.database.transaction():
        old = state.groups.by_name(clean_name(name)) or Group(name, (), False, None)
        if not (hours or old.hours):
            raise UsageError('a new group needs --hours, as in --hours "mon-fri 08:00-18:00"')
        zone = old.time_zone if time_zone is None else None if time_zone.lower() == "none" else time_zone
        on_holidays = old.on_holidays if on_holidays is None else on_holidays
        doors = () if doors == ("all",) else doors or old.doors
        group = state.admin().set_group(Group(name, hours or old.hours, on_holidays, zone, doors))
    say(f"{group.name}: {group.summary}")


@groups.command("list")
@json_option
@with_state
def list_groups(state: "State", as_json: bool) -> None:
    """List the groups."""
    found = state.groups.all()
    if as_json:
        say_json([asdict(group) for group in found])
        return
    rows = [
        (g.name, "; ".join(g.hours), "yes" if g.on_holidays else "no", g.time_zone or "-", ", ".join(g.doors) or "all")
        for g in found
    ]
    say_table([("Name", "Hours", "On holidays", "Time zone", "Doors"), *rows])


@groups.command("remove")
@click.argument("name")
@with_state
def remove_group(state: "State", name: str) -> None:
    """Remove a group. Its members lose its hours."""
    state.admin().remove_group(clean_name(name))
    say(f"Removed {name}")


@click.group()
def holidays() -> None:
    """Days on which groups' hours do not hold."""


@holidays.command("add")
@click.argument("first")
@click.argument("last", required=False)
@click.option("--name", default="Holiday")
@with_state
def add_holiday(state: "State", first: str, last: str | None, name: str) -> None:
    """Add a day, or all from FIRST to LAST, written as 2027-12-25."""
    first_day, last_day = day_of(first), day_of(last or first)
    state.admin().add_holiday(first_day, last_day, name)
    say(f"Added {counted((last_day - first_day).days + 1, 'day')} from {first_day}")


@holidays.command("list")
@json_option
@with_state
def list_holidays(state: "State", as_json: bool) -> None:
    """List the holidays."""
    found = [{key: str(value) for key, value in asdict(holiday).items()} for holiday in state.holidays.all()]
    if as_json:
        say_json(found)
    else:
        say_table([("First", "Last", "Name"), *(holiday.values() for holiday in found)])


@holidays.command("remove")
@click.argument("first")
@with_state
def remove_holiday(state: "State", first: str) -> None:
    """Remove the holiday that begins on this day."""
    state.admin().remove_holiday(day_of(first))
    say(f"Removed {first}")


@click.group()
def watchlists() -> None:
    """Watch lists. Seeing somebody on one raises an alarm, and they are never let in."""


@watchlists.command("set")
@click.argument("name")
@click.option("--severity", type=click.Choice(SEVERITIES), required=True)
@with_state
def set_watch_list(state: "State", name: str, severity: str) -> None:
    """Set the severity of a list's alarms."""
    state.admin().set_severity(name, severity)
    say(f"{name}: {severity}")


@watchlists.command("list")
@json_option
@with_state
def list_watch_lists(state: "State", as_json: bool) -> None:
    """List the watch lists."""
    found = state.watch_lists.all()
    if as_json:
        say_json([dict(zip(("name", "severity", "people"), row, strict=True)) for row in found])
    else:
        say_table([("Name", "Severity", "People"), *found])


@click.group()
def cards() -> None:
    """Cards and PINs, the second factor."""


@cards.command("add")
@click.argument("name")
@click.argument("number", required=False)
@with_state
def add_card(state: "State", name: str, number: str | None) -> None:
    """Give a person a card or PIN. Without NUMBER it is asked for, which keeps it out of the shell's history."""
    person = state.people.require(clean_name(name))
    state.admin().add_card(person, card_number(number))
    say(f"{name} has {counted(state.people.require(person.name).cards, 'card')}")


@cards.command("remove")
@click.argument("name")
@click.argument("number", required=False)
@with_state
def remove_card(state: "State", name: str, number: str | None) -> None:
    """Take away one of a person's cards, or without NUMBER all of them."""
    removed = state.admin().remove_cards(state.people.require(clean_name(name)), number)
    say(f"Removed {counted(removed, 'card')} of {name}")


def card_number(given: str | None) -> str:
    return clean_card(secret("Card or PIN") if given is None else given)
