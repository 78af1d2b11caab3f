"""People to fill a store with quickly, and a way to compare stores."""

import os
import subprocess
from dataclasses import replace

import numpy as np

from edge.gallery.loader import GalleryLoader

NAMES = ["J.R. Doe", "Zoë", "李明", "a/b", "+", "#", "unknown", "=1+1", "'=1+1", "a;@b", '<b>"x", y</b>', "007"]


def add_made_up(state, engine, name, faces=2, face_bytes=100):
    """Their faces are noise, and cannot be unpacked."""
    person, loader, rng = (
        state.admin().add_person(name),
        GalleryLoader(state, state.config, engine.profile),
        np.random.default_rng(),
    )
    with state.people.changing():
        for _ in range(faces):
            vectors = {each: rng.normal(size=each.dim).astype(np.float32) for each in engine.profile.channels}
            loader.vectors.store(state.faces.add(person.id, os.urandom(face_bytes)), vectors)
    return state.people.require(name)


def contents(state):
    with state.database.snapshot():
        people = [
            (
                replace(person, last_seen=None),
                set(state.faces.packed_of(person.id).values()),
                sorted(state.cards.digests(person.id)),
            )
            for person in state.people.all()
        ]
        return people, state.groups.all(), state.holidays.all(), state.watch_lists.all()


def bytes_in(folder):
    """By another process: closing a database's file here would drop this process's locks on it."""
    return subprocess.check_output(["find", folder, "-type", "f", "-exec", "cat", "{}", "+"])
