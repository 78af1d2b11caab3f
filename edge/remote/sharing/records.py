"""Between the store and the messages: the rules, and each person's record."""

from dataclasses import replace

import numpy as np

from edge.access.people import Person
from edge.remote.sharing.messages import Record, Rules
from edge.site.admin import Admin, differences
from edge.site.state import State
from edge.store.faces import FLOAT

_LONGEST_VECTOR = 1024  # a follower works out longer ones by itself


def rules_of(state: State) -> Rules:
    return Rules(state.groups.all(), state.holidays.all(), state.watch_lists.severities())


def take_rules(state: State, rules: Rules, admin: Admin) -> None:
    old = rules_of(state)
    if old == rules:
        return
    for name in {group.name for group in old.groups} - {group.name for group in rules.groups}:
        state.groups.remove(name)
    for group in rules.groups:
        state.groups.set(group)
    for first in {holiday.first for holiday in old.holidays}:
        state.holidays.remove(first)
    for holiday in rules.holidays:
        state.holidays.add(holiday)
    state.watch_lists.replace_severities(rules.severities)
    admin.record("rules changed")


def record_of(state: State, person_id: str, producers: set[str]) -> Record | None:
    with state.database.transaction(writing=False):
        person = state.people.by_id(person_id)
        if person is None:
            return None
        faces = []
        for face_id, packed in state.faces.packed_of(person_id).items():
            cached = state.faces.cached(face_id, person_id).items()
            wanted = ((name, vector) for name, vector in cached if name in producers)
            faces.append(
                (packed, {name: vector.tobytes() for name, vector in wanted if len(vector) <= _LONGEST_VECTOR})
            )
        return Record(state.shared.stamp_of(person_id), person, state.cards.digests(person_id), faces)


def take_terms(state: State, record: Record, admin: Admin) -> None:
    people, person = state.people, record.person
    if (namesake := people.by_name(person.name)) and namesake.id != person.id:
        people.rename(namesake.id, namesake.id)  # their own record, with their new name, is on its way
    old = people.by_id(person.id)
    if old is None:
        people.add(person.name, person.id, person.enrolled)
    people.rename(person.id, person.name)
    people.set_terms(replace(person, groups=tuple(filter(state.groups.by_name, person.groups))))
    state.cards.set_digests(person.id, record.cards)
    blank = Person.without_terms(person.name, person.id)
    admin.record("changed" if old else "added", person, "; ".join(differences(old or blank, person)) or None)


def take_faces(state: State, record: Record, producers: set[str]) -> None:
    """Those that are here already stay, so that a change of terms does not disturb recognition."""
    held = state.faces.packed_of(record.person.id)
    wanted = dict(record.faces)
    if set(held.values()) == set(wanted):
        return
    with state.people.changing():
        for face_id, packed in held.items():
            if wanted.pop(packed, None) is None:
                state.faces.remove(face_id)
        for packed, vectors in wanted.items():
            face_id = state.faces.add(record.person.id, packed)
            for producer in producers & vectors.keys():
                state.faces.cache(face_id, producer, np.frombuffer(vectors[producer], FLOAT))
