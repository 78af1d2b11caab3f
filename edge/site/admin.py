"""Every change to people and rules, whoever asks for it: checked, made and recorded in one transaction."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, date, datetime

from edge.access.cards import clean_card
from edge.access.events import rfc3339
from edge.access.people import SEVERITIES, Person, clean_name
from edge.access.schedule import Group, Holiday, Hours, zone_named
from edge.config.settings import check_device
from edge.errors import LassogateError, UsageError
from edge.site.clock import Clock
from edge.site.scratch import clear_abandoned
from edge.store.names import ERASED_NAME
from edge.store.store import Store

CLI = "command line"
MOST_OF_EACH = 100  # a person's groups, lists or cards; a group's hours or doors
_LOCK_DOWN_PATIENCE_S = 2.0
_STILL_IN_FITS = "The fitted arrays keep traces of their face until the next `lassogate fit`."
_FITS_GONE = "The fitted arrays held their face, and are gone. Run `lassogate fit` and `calibrate` again."
_UNFINISHED = "A backup or a full disk is in the way of overwriting their last bytes. The daemon keeps trying."
_TERMS = ("allowed", "groups", "watch_lists", "valid_from", "valid_until", "suspended", "consent")
_WORDS: dict[object, str] = {None: "none", True: "yes", False: "no"}


def differences(old: Person, new: Person) -> list[str]:
    def shown(value: object) -> str:
        if isinstance(value, tuple):
            return ", ".join(value) or "none"
        return _WORDS.get(value, str(value))

    changed = [key for key in _TERMS if getattr(old, key) != getattr(new, key)]
    return [f"{key.replace('_', ' ')}: {shown(getattr(new, key))}" for key in changed]


class Admin:
    """Somebody who changes the store, such as the command line or a console's user."""

    def __init__(self, store: Store, clock: Clock, by: str) -> None:
        self._store, self._clock, self._by = store, clock, by

    def record(self, action: str, person: Person | None = None, detail: str | None = None) -> None:
        self._store.changes.record(self._by, action, person, detail)

    def add_person(self, name: str) -> Person:
        with self._changing():
            self._store.people.add(name)
            person = self._store.people.require(name)
            self.keep_longer(person)
            self.record("added", person)
        return person

    def keep_longer(self, person: Person) -> None:
        if now := self._clock.trusted_now():
            self._store.people.start_counting(rfc3339(now), person.id)

    def checked(self, person: Person) -> Person:
        """With their terms as they would be stored."""
        if person.valid_from and person.valid_until and person.valid_until < person.valid_from:
            raise UsageError(f"the last day, {person.valid_until}, would be before the first, {person.valid_from}")
        _check_count(max(len({*person.groups}), len({*person.watch_lists})), "groups or watch lists")
        return replace(
            person,
            groups=tuple(sorted({self._store.groups.require(clean_name(name)).name for name in person.groups})),
            watch_lists=tuple(sorted(set(map(clean_name, person.watch_lists)))),
            consent=person.consent and clean_name(person.consent, "note of consent"),
        )

    def set_terms(self, person: Person) -> Person:
        with self._changing():
            old, new = self._store.people.require(person.name), self.checked(person)
            if new.consent != old.consent:
                new = replace(new, consent_at=rfc3339(datetime.now(UTC)) if new.consent else None)
            if changed := differences(old, new):
                self._store.people.set_terms(new)
                self.record("changed", new, "; ".join(changed))
        return new

    def rename(self, person: Person, name: str) -> None:
        name = clean_name(name)
        with self._changing():
            if name != person.name:
                self._store.people.rename(person.id, name)
                self.record("renamed", replace(person, name=name), f"was {person.name}")

    def remove(self, person: Person) -> list[str]:
        """Removes a person with their faces and cards. Returns what the owner has yet to see to."""
        with self._changing():
            self._store.people.remove(person.id)
            self.record("removed", person)
        clear_abandoned(self._store.folder)
        notes = [_STILL_IN_FITS] if self._store.erasures.is_in_fits(person.id) else []
        return notes if self._store.database.flush_journal() else [*notes, _UNFINISHED]

    def erase(self, *names: str) -> list[str]:
        """Erases people, and what is left of removed ones by those names. Returns what the owner has yet to see to."""
        store, was_in_fits = self._store, False
        for name in names:
            person, removed = store.people.by_name(name), store.names.removed_people_named(name)
            if not (person or removed):
                raise LassogateError(f"nobody named {name!r} is enrolled, or in the logs")
            for person_id in [person.id, *removed] if person else removed:
                with self._changing():
                    was_in_fits |= store.erasures.is_in_fits(person_id)
                    self.begin_erasure(person_id)
        clear_abandoned(store.folder)
        notes = [_FITS_GONE] if was_in_fits else []
        return notes if store.erasures.finish() else [*notes, _UNFINISHED]

    def begin_erasure(self, person_id: str) -> None:
        with self._store.database.transaction():
            if self._store.erasures.begin(person_id):
                self._store.people.remove(person_id)
                self.record("erased", Person.without_terms(ERASED_NAME, person_id))

    def add_card(self, person: Person, number: str) -> None:
        with self._changing():
            _check_count(len(self._store.cards.digests(person.id)) + 1, "cards")
            self._store.cards.add(person, clean_card(number))
            self.record("card added", person)

    def remove_cards(self, person: Person, number: str | None = None) -> int:
        with self._changing():
            removed = self._store.cards.remove(person, None if number is None else clean_card(number))
            if not removed:
                raise LassogateError(f"{person.name} has no such card")
            self.record("cards removed", person, str(removed))
        return removed

    def set_group(self, group: Group) -> Group:
        if not group.hours:
            raise UsageError('a group needs hours, as in "mon-fri 08:00-18:00"')
        _check_count(max(len(group.hours), len(group.doors)), "hours or doors")
        for text in group.hours:
            Hours.parse(text)
        zone_named(group.time_zone)
        try:
            doors = tuple(sorted(set(map(check_device, group.doors))))
        except ValueError as error:
            raise UsageError(f"a door goes by its device's name: {error}") from error
        hours = tuple(" ".join(text.split()) for text in group.hours)
        group = replace(group, name=clean_name(group.name), hours=hours, doors=doors)
        with self._changing():
            self._store.groups.set(group)
            self.record("group set", detail=f"{group.name}: {group.summary}")
        return group

    def remove_group(self, name: str) -> None:
        with self._changing():
            self._store.groups.remove(name)
            self.record("group removed", detail=name)

    def add_holiday(self, first: date, last: date, name: str) -> None:
        if last < first:
            raise UsageError(f"{last} is before {first}")
        with self._changing():
            self._store.holidays.add(Holiday(first, last, clean_name(name)))
            self.record("holiday added", detail=f"{clean_name(name)}: {first} to {last}")

    def remove_holiday(self, first: date) -> None:
        with self._changing():
            self._store.holidays.remove(first)
            self.record("holiday removed", detail=str(first))

    def set_severity(self, name: str, severity: str) -> None:
        if severity not in SEVERITIES:
            raise UsageError(f"a severity is one of {', '.join(SEVERITIES)}")
        with self._changing():
            self._store.watch_lists.set_severity(clean_name(name), severity)
            self.record("watch list set", detail=f"{clean_name(name)}: {severity}")

    def lock_down(self, active: bool) -> None:
        """Each door has its own, whoever owns the roster. It is too urgent to wait long for the store."""
        with self._store.database.transaction(_LOCK_DOWN_PATIENCE_S):
            self._store.locked_down = active
            self.record("locked down" if active else "lock-down lifted")

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._store.database.transaction():
            self._store.check_owned()
            yield


def _check_count(count: int, what: str) -> None:
    if count > MOST_OF_EACH:
        raise UsageError(f"at most {MOST_OF_EACH} {what} can be given")
