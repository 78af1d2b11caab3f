"""`events`."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import click

from edge.access.events import ALARMS, EVENT_KEYS, Event, EventType, rfc3339
from edge.access.people import clean_name
from edge.access.schedule import zone_named
from edge.access.spreadsheet import csv_line
from edge.cli.common import json_option, printable, with_state
from edge.errors import UsageError

if TYPE_CHECKING:
    from edge.service.state import State
    from edge.store.event_log import EventLog, Selection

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
    from edge.store.event_log import Selection

    if as_json and as_csv:
        raise UsageError("give --json or --csv, not both")
    zone = zone_named(state.config.clock.time_zone)
    name = None if name is None else clean_name(name)
    person = state.people.by_name(name) if name else None
    selection = Selection(
        [*types, *(ALARMS if alarms else ())],
        name,
        person.id if person else None,
        _bound(since, zone, timedelta(0)),
        _bound(until, zone, timedelta(days=1)),
    )
    last = _ON_A_SCREEN if last is None and not (as_json or as_csv) else last
    after_seq = 0 if last is None else state.events.seq_before_last(selection, last)
    write = sys.stdout.buffer.write
    if as_csv:  # without the byte-order mark, Excel garbles names
        write(csv_line(EVENT_KEYS).encode("utf-8-sig"))
    with suppress(KeyboardInterrupt):
        for event in _selected(state.events, selection, after_seq, follow):
            line = (
                _as_csv(event) if as_csv else printable(event.to_json() if as_json else _in_words(event, zone)) + "\n"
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


def _bound(text: str | None, zone: ZoneInfo | None, for_a_day: timedelta) -> str | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text.strip())
        moment += for_a_day if len(text.strip()) <= len("2027-01-31") else timedelta(0)
        return rfc3339(moment if moment.tzinfo else moment.replace(tzinfo=zone))
    except (ValueError, OverflowError) as error:
        raise UsageError(f"cannot read the time {text!r}; write it as 2027-01-31 or 2027-01-31T08:00") from error


def _as_csv(event: Event) -> str:
    return csv_line(", ".join(value) if isinstance(value, tuple) else value for value in event.as_dict().values())


def _in_words(event: Event, zone: ZoneInfo | None) -> str:
    local = datetime.fromisoformat(event.time).astimezone(zone)
    notes = ", ".join(filter(None, (event.reason, event.cue, *(event.lists or ()), "replay" * event.replay)))
    about = " ".join(filter(None, (event.name, notes and f"({notes})")))
    return f"{event.seq:>7}  {local:%Y-%m-%d %H:%M:%S}  {event.event_type:<17}  {about}".rstrip()
