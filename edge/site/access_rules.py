"""The stored rules, applied to one person at this door and this moment."""

from edge.access.people import Person
from edge.access.rules import Denial, Occasion, denial
from edge.site.clock import Clock
from edge.store.store import Store


class AccessRules:
    """Answers who may enter now. It only reads, so it never waits for a change that is under way."""

    def __init__(self, store: Store, clock: Clock, time_zone: str | None, door: str) -> None:
        self._store, self._clock, self._time_zone, self._door = store, clock, time_zone, door

    def denial_for(self, person: Person) -> Denial | None:
        """Why this person may not enter now, or None if they may."""
        occasion = Occasion(self._clock.trusted_now(), self._time_zone, self._store.holidays.all(), self._door)
        if reason := denial(person, self._store.groups.of(person), occasion):
            return reason
        return Denial.LOCKED_DOWN if self._store.locked_down else None
