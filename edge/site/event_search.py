"""From filters as a person types them to a selection of events."""

from collections.abc import Sequence

from edge.access.events import rfc3339
from edge.access.people import clean_name
from edge.access.schedule import moment_of, zone_named
from edge.site.state import State
from edge.store.selection import Selection


def selection_of(
    state: State, types: Sequence[str], name: str | None, since: str | None, until: str | None
) -> Selection:
    """A name also finds that person's events from before they were renamed."""
    zone = zone_named(state.config.clock.time_zone)
    name = None if name is None else clean_name(name)
    person = state.people.by_name(name) if name else None
    return Selection(
        types,
        name,
        person.id if person else None,
        since=None if since is None else rfc3339(moment_of(since, zone)),
        before=None if until is None else rfc3339(moment_of(until, zone, end_of_day=True)),
    )
