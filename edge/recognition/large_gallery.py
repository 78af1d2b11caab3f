"""A gallery of thousands. The main channel codes a face over everybody, and picks a shortlist; the other
channels weigh only that, so their vectors can stay on disk. Faces come and go while it is in use."""

import threading
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from edge.features.feature import Vector
from edge.recognition.channel import Channel
from edge.recognition.evidence import (
    ChannelEvidence,
    Coded,
    Evidence,
    Means,
    discounts_for_conditions,
    evenly,
    person_means,
)
from edge.recognition.profile import Description, Profile
from edge.sparse import Code, CompactDictionary, class_residuals, concentration_index
from edge.sparse.algebra import Indices

_BY_CODE, _SHORTLIST, _NEAREST_ATOMS = 3, 5, 16

Fetch = Callable[[Channel, list[int], list[str]], Vector]  # the vectors of these faces, which have these owners


class _Index:
    """The background atoms, and after them the faces."""

    def __init__(self, channel: Channel) -> None:
        self.channel, self.offset = channel, len(channel.background)
        background = channel.as_atoms(channel.background)
        self.dictionary = CompactDictionary(background.shape[1])
        self.dictionary.write(0, background)

    def put(self, row: int, vectors: Vector) -> None:
        self.dictionary.write(self.offset + row, self.channel.as_atoms(vectors))

    def vectors(self, rows: Indices) -> Vector:
        return self.channel.from_atoms(self.dictionary.take(self.offset + rows))

    def classify(self, y: Vector, code: Code, labels: Indices, classes: int) -> Coded:
        """`labels` are those of the code's own atoms."""
        own = code._replace(indices=np.arange(len(labels)))
        residuals = class_residuals(self.dictionary.take(code.indices), labels, classes, y, own)
        return residuals, concentration_index(labels, classes, own), (labels, code.weights)


class LargeGallery:
    def __init__(self, profile: Profile, fetch: Fetch) -> None:
        self._fetch, self._lock = fetch, threading.Lock()
        self._main, *self._others = map(_Index, profile.coded)
        self._conditions, self._on_disk = profile.conditions, profile.channels[1:]
        self.people: dict[str, int] = {}  # each with their label
        self._owners: list[str] = []  # by label
        self._labels = np.empty(0, np.intp)  # by row; -1 once removed
        self.face_ids = np.empty(0, np.intp)

    def add(self, face_ids: Sequence[int], owners: Sequence[str], main_vectors: Vector) -> None:
        with self._lock:
            self._main.put(len(self._labels), main_vectors)
            for owner in owners:
                if self.people.setdefault(owner, len(self._owners)) == len(self._owners):
                    self._owners.append(owner)
            self._labels = np.append(self._labels, [self.people[owner] for owner in owners])
            self.face_ids = np.append(self.face_ids, face_ids)

    def keep_only(self, face_ids: Indices) -> None:
        gone = np.flatnonzero(~np.isin(self.face_ids, face_ids) & (self._labels >= 0))
        labels = self._labels.copy()
        labels[gone] = -1
        departed = np.setdiff1d(self._labels[gone], labels) if len(gone) else ()
        with self._lock:
            self._main.dictionary.erase(self._main.offset + gone)
            self._labels = labels
            for label in departed:
                del self.people[self._owners[label]]

    def weigh(self, description: Description, without: str | None = None) -> Evidence:
        with self._lock:
            main, others = self._main, self._others
            absent = self.people.get(without or "")
            excluded = None if absent is None else main.offset + np.flatnonzero(self._labels == absent)
            y, nearest = main.channel.as_atoms(description[main.channel]), np.full(_NEAREST_ATOMS, -1)
            code = main.dictionary.solve(y, main.channel.penalty, main.channel.positive, excluded, nearest)
            code_labels = self._labels_at(code.indices, main)
            chosen = self._shortlist(code, code_labels, self._labels_at(nearest[nearest >= 0], main), absent)

            # Classes are numbered anew: the shortlist, then the others in the code.
            numbers = {label: number for number, label in enumerate(dict.fromkeys([*chosen, *code_labels]))}
            rows = np.flatnonzero(np.isin(self._labels, chosen, kind="sort"))
            labels = np.array([numbers[label] for label in self._labels[rows].tolist()], np.intp)
            people = [self._owners[label] for label in chosen]
            classes = len(numbers) + max(index.offset for index in (main, *others)) + 1
            coded = main.classify(y, code, np.array([numbers[label] for label in code_labels], np.intp), classes)
            means = Means(main.channel, main.vectors(rows), labels, len(people))
            parts = [ChannelEvidence(main.channel, *coded, means.distances(description[main.channel]))]
            face_ids, owners = self.face_ids[rows].tolist(), [people[label] for label in labels]
            for index in others:
                vectors = self._fetch(index.channel, face_ids, owners)
                parts.append(_among(index, vectors, labels, len(people), classes, description[index.channel]))
        if self._conditions is None:
            return Evidence.fused(people, parts)
        enrolled = person_means(self._fetch(self._conditions, face_ids, owners), labels, len(people))
        return Evidence.fused(people, parts, discounts_for_conditions(enrolled, description[self._conditions]))

    def spread_of_faces(self, most: int) -> Iterator[tuple[str, Description]]:
        present = np.flatnonzero(self._labels >= 0)
        rows = present[evenly(len(present), most)]
        owners = [self._owners[label] for label in self._labels[rows]]
        vectors = {channel: self._fetch(channel, self.face_ids[rows].tolist(), owners) for channel in self._on_disk}
        vectors[self._main.channel] = self._main.vectors(rows)
        for number, owner in enumerate(owners):
            yield owner, {channel: matrix[number] for channel, matrix in vectors.items()}

    def _labels_at(self, places: Indices, index: _Index) -> list[int]:
        """Each background atom has a negative label of its own."""
        rows = places - index.offset
        labels: list[int] = np.where(rows >= 0, self._labels[np.maximum(rows, 0)], rows - 1).tolist()
        return labels

    def _shortlist(self, code: Code, code_labels: list[int], nearest: list[int], absent: int | None) -> list[int]:
        """Those with the most weight, then those with the nearest faces: the code may leave a twin out."""
        mass: dict[int, float] = {}
        for label, weight in zip(code_labels, np.abs(code.weights).tolist(), strict=True):
            if label >= 0:
                mass[label] = mass.get(label, 0) + weight
        heaviest = sorted(mass, key=mass.__getitem__, reverse=True)
        ranked = dict.fromkeys([*heaviest[:_BY_CODE], *(label for label in nearest if label >= 0), *heaviest])
        return list(ranked)[:_SHORTLIST] or [next(label for label in self.people.values() if label != absent)]


def _among(
    index: _Index, vectors: Vector, labels: Indices, people: int, classes: int, vector: Vector
) -> ChannelEvidence:
    channel = index.channel
    index.put(0, vectors)
    y = channel.as_atoms(vector)
    code = index.dictionary.solve(y, channel.penalty, channel.positive)
    coded = index.classify(y, code, np.concatenate([people + np.arange(index.offset), labels])[code.indices], classes)
    return ChannelEvidence(channel, *coded, Means(channel, vectors, labels, people).distances(vector))
