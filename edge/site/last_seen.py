"""Carries from the event log to the store when each person was last seen, so that no event waits for the store."""

from edge.access.events import EventType
from edge.store.event_log import EventLog
from edge.store.selection import Selection
from edge.store.store import Store

_SEEN_UP_TO = "seen_up_to"  # a `seq`
_SEEING = Selection((EventType.IDENTIFIED, EventType.GRANTED))


def carry_last_seen(events: EventLog, store: Store, up_to_seq: int) -> None:
    """Raises a StoreError at once if the store is locked. The next call makes up for it."""
    done_seq = int(store.database.setting(_SEEN_UP_TO) or 0)
    if done_seq > up_to_seq:  # the log has been begun anew
        done_seq = 0
    latest = {event.person_id: event for event in events.select(_SEEING, done_seq, up_to_seq) if event.person_id}
    if latest:
        with store.database.transaction(patience_s=0):
            for person_id, event in latest.items():
                store.people.set_seen(person_id, event.time, bool(event.clock_ok))
            store.database.set(_SEEN_UP_TO, up_to_seq)
