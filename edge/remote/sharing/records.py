"""Between the store and the messages: the rules, and each person's record."""

from dataclasses import replace

import numpy as np

from edge.access.people import Person
from edge.remote.sharing.messages import Record, Rules
from edge.site.admin import Admin, differences
from edge.store.faces import FLOAT
from edge.store.store import Store

_LONGEST_VECTOR = 1024  # a follower works out longer ones by itself


def rules_of(store: Store) -> Rules:
    return Rules(store.groups.all(), store.holidays.all(), store.watch_lists.severities())


def take_rules(store: Store, rules: Rules, admin: Admin) -> None:
    old = rules_of(store)
    if old == rules:
        return
    for name in {group.name for group in old.groups} - {group.name for group in rules.groups}:
        store.groups.remove(name)
    for group in rules.groups:
        store.groups.set(group)
    for first in {holiday.first for holiday in old.holidays}:
        store.holidays.remove(first)
    for holiday in rules.holidays:
        store.holidays.add(holiday)
    store.watch_lists.replace_severities(rules.severities)
    admin.record("rules changed")


def record_of(store: Store, person_id: str, producers: set[str]) -> Record | None:
    with store.database.snapshot():
        person = store.people.by_id(person_id)
        if person is None:
            return None
        faces = []
        for face_id, packed in store.faces.packed_of(person_id).items():
            cached = store.faces.cached(face_id, person_id).items()
            wanted = ((name, vector) for name, vector in cached if name in producers)
            faces.append(
                (packed, {name: vector.tobytes() for name, vector in wanted if len(vector) <= _LONGEST_VECTOR})
            )
        return Record(store.shared.stamp_of(person_id), person, store.cards.digests(person_id), faces)


def take_terms(store: Store, record: Record, admin: Admin) -> None:
    people, person = store.people, record.person
    if (namesake := people.by_name(person.name)) and namesake.id != person.id:
        people.rename(namesake.id, namesake.id)  # their own record, with their new name, is on its way
    old = people.by_id(person.id)
    if old is None:
        people.add(person.name, person.id, person.enrolled)
    people.rename(person.id, person.name)
    people.set_terms(replace(person, groups=tuple(filter(store.groups.by_name, person.groups))))
    store.cards.set_digests(person.id, record.cards)
    blank = Person.without_terms(person.name, person.id)
    admin.record("changed" if old else "added", person, "; ".join(differences(old or blank, person)) or None)


def take_faces(store: Store, record: Record, producers: set[str]) -> None:
    """Those that are here already stay, so that a change of terms does not disturb recognition."""
    held = store.faces.packed_of(record.person.id)
    wanted = dict(record.faces)
    if set(held.values()) == set(wanted):
        return
    with store.people.changing():
        for face_id in store.faces.of(record.person.id):
            if wanted.pop(held.get(face_id, b""), None) is None:  # a damaged one is not among those held
                store.faces.remove(face_id)
        for packed, vectors in wanted.items():
            face_id = store.faces.add(record.person.id, packed)
            for producer in producers & vectors.keys():
                store.faces.cache(face_id, producer, np.frombuffer(vectors[producer], FLOAT))
