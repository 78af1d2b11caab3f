"""Finding events by type, person and time, along the log's indexes."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from edge.access.events import EventType
from edge.store.database import Database
from edge.store.log_schema import SPAN_EVENTS

# Reading goes page by page, since a query that stayed open would stop the journal from being emptied.
FIRST_PAGE, PAGE = 60, 1000

_Scan = tuple[str, list[object]]  # the middle of a query, and its values


@dataclass(frozen=True, slots=True)
class Selection:
    """Which events are wanted. Times are from `rfc3339`."""

    types: Sequence[str] = ()
    name: str | None = None  # events that have any one of these three
    person_id: str | None = None
    card_holder: str | None = None
    since: str | None = None
    before: str | None = None


def selected_seqs(
    log: Database, selection: Selection, name_ids: Sequence[int], after_seq: int, up_to_seq: int, backwards: bool
) -> Iterator[int]:
    """`name_ids` are those of the selection's name."""
    query = "SELECT min(run), max(run) FROM spans WHERE latest >= ? AND earliest < ?"
    ((first_run, last_run),) = log.rows(query, selection.since or "", selection.before or "~")
    if first_run is None:
        return iter(())
    low = max(after_seq, SPAN_EVENTS * first_run - 1)
    high = min(up_to_seq + 1, SPAN_EVENTS * (last_run + 1))
    scans = (_seqs_of(log, scan, low, high, backwards) for scan in _scans(selection, name_ids))
    return (seq for seq, _ in groupby(heapq.merge(*scans, reverse=backwards)))


def _scans(selection: Selection, name_ids: Sequence[int]) -> list[_Scan]:
    """Each goes along one index in `seq` order, so that no selection needs sorting, or reads unwanted events."""
    times = {"time >= ?": selection.since, "time < ?": selection.before}
    by_time = "".join(f" AND {condition}" for condition, time in times.items() if time)
    time_values = [time for time in times.values() if time]
    people = [("name_id", name_id) for name_id in name_ids]
    people += [(key, getattr(selection, key)) for key in ("person_id", "card_holder") if getattr(selection, key)]
    types = {*(selection.types or EventType)}
    if people or selection.name:
        return [
            (f"INDEXED BY events_by_{key} WHERE {key} = ? AND event_type = ?{by_time}", [value, kind, *time_values])
            for key, value in people
            for kind in types
        ]
    if selection.types or by_time:
        return [
            (f"INDEXED BY events_by_event_type WHERE event_type = ?{by_time}", [kind, *time_values]) for kind in types
        ]
    return [("WHERE 1", [])]


def _seqs_of(log: Database, scan: _Scan, low: int, high: int, backwards: bool) -> Iterator[int]:
    """Those between `low` and `high`, without either."""
    clause, values = scan
    order = "DESC" if backwards else "ASC"
    query = f"SELECT seq FROM events {clause} AND seq > ? AND seq < ? ORDER BY seq {order} LIMIT ?"
    size = FIRST_PAGE
    while True:
        seqs = [seq for (seq,) in log.rows(query, *values, low, high, size)]
        yield from seqs
        if len(seqs) < size:
            return
        if backwards:
            high = seqs[-1]
        else:
            low = seqs[-1]
        size = PAGE
