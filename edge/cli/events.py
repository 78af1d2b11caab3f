"""`events` and `changes`."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import islice
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import click

from edge.access.events import ALARMS, EVENT_KEYS, Event, EventType
from edge.access.people import clean_name
from edge.access.schedule import wall_time, zone_named
from edge.access.spreadsheet import csv_line
from edge.cli.common import json_option, printable, say, say_json, with_state
from edge.errors import UsageError

if TYPE_CHECKING:
    from edge.site.state import State
    from edge.store.event_log import EventLog
    from edge.store.selection import Selection

_ON_A_SCREEN = 50
_POLL_S = 0.2


@click.command()
@click.option("--type", "types", multiple=True, metavar="TYPE", type=click.Choice([str(kind) for kind in EventType]),
              help="Only this type of event, such as granted or denied. May be repeated.")  # fmt: skip
@click.option("--alarms", is_flag=True, help="Only alarms, and any --type.")
@click.option("--name", help="Only this person.")
@click.option("--since", metavar="TIME", help="From this day or time on, as in 2027-01-31 or 2027-01-31T08:00.")
@click.option("--until", metavar="TIME", help="To the end of this day, or until this time.")
@click.option("--last", type=click.IntRange(0, 10**12), metavar="N",
              help=f"Only the last N. Default: all with --json or --csv, else {_ON_A_SCREEN}.")  # fmt: skip
@click.option("--follow", "-f", is_flag=True, help="Keep printing new events.")
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV that is safe to open in a spreadsheet.")
@with_state
def events(
    state: "State",
    types: Sequence[str],
    alarms: bool,
    name: str | None,
    since: str | None,
    until: str | None,
    last: int | None,
    follow: bool,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Show or export the event log, oldest first."""
    from edge.site.event_search import selection_of

    if as_json and as_csv:
        raise UsageError("give --json or --csv, not both")
    zone = zone_named(state.config.clock.time_zone)
    selection = selection_of(state, [*types, *(ALARMS if alarms else ())], name, since, until)
    last = _ON_A_SCREEN if last is None and not (as_json or as_csv) else last
    after_seq = 0 if last is None else state.events.seq_before_last(selection, last)
    write = sys.stdout.buffer.write
    if as_csv:  # without the byte-order mark, Excel garbles names
        write(csv_line(EVENT_KEYS).encode("utf-8-sig"))
    with suppress(KeyboardInterrupt):
        for event in _selected(state.events, selection, after_seq, follow):
            line = (
                csv_line(event.cells())
                if as_csv
                else printable(event.to_json() if as_json else _in_words(event, zone)) + "\n"
            )
            write(line.encode())
    sys.stdout.flush()


def _selected(log: "EventLog", selection: "Selection", after_seq: int, follow: bool) -> Iterator[Event]:
    while True:
        newest = log.last_seq
        yield from log.select(selection, after_seq, newest)
        if not follow:
            return
        after_seq = newest
        sys.stdout.flush()
        time.sleep(_POLL_S)


def _in_words(event: Event, zone: ZoneInfo | None) -> str:
    about = " ".join(filter(None, (event.name, event.notes and f"({event.notes})")))
    return f"{event.seq:>7}  {wall_time(event.time, zone)}  {event.event_type:<17}  {about}".rstrip()


@click.command()
@click.option("--name", help="Only those of this person, who is enrolled.")
@click.option("--last", type=click.IntRange(0, 10**12), default=_ON_A_SCREEN, show_default=True, metavar="N")
@json_option
@with_state
def changes(state: "State", name: str | None, last: int, as_json: bool) -> None:
    """Show who changed people and rules, or signed in to the console, newest first."""
    zone = zone_named(state.config.clock.time_zone)
    person_id = None if name is None else state.people.require(clean_name(name)).id
    for change in islice(state.changes.newest_first(person_id=person_id), last):
        if as_json:
            say_json(asdict(change))
        else:
            what = " ".join(filter(None, (change.action, change.name, change.detail and f"({change.detail})")))
            say(f"{wall_time(change.time, zone)}  {change.by:<22}  {what}")
