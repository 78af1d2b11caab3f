"""The enrolled faces as dictionaries, in which every channel weighs every person."""

from collections.abc import Iterator, Sequence

import numpy as np

from edge.features.feature import Vector
from edge.features.quotient import Relit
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
from edge.sparse import Dictionary, class_residuals, concentration_index
from edge.sparse.algebra import Indices


class _ChannelIndex:
    def __init__(self, channel: Channel, vectors: Vector, labels: Indices, people: int, cache_mb: float) -> None:
        self.channel, self.means = channel, Means(channel, vectors, labels, people)
        if isinstance(channel.feature, Relit):
            alone = np.flatnonzero(np.bincount(labels)[labels] == 1)
            vectors = np.vstack([vectors, *map(channel.feature.copies, vectors[alone])])
            labels = np.concatenate([labels, labels[alone].repeat(channel.feature.copy_count)])
        atoms = channel.as_atoms(np.vstack([vectors, channel.background]))
        self.dictionary = Dictionary(atoms, cache_mb, sparse_error=channel.sparse_error)
        # Each background atom stands for another stranger, so each is a class.
        self.labels = np.concatenate([labels, people + np.arange(len(channel.background))])

    def sparse_code(self, y: Vector, classes: int, excluded: Indices | None) -> Coded:
        code = self.dictionary.solve(y, self.channel.penalty, self.channel.positive, exclude=excluded)
        residuals = class_residuals(self.dictionary.atoms, self.labels, classes, y, code)
        return residuals, concentration_index(self.labels, classes, code), (self.labels[code.indices], code.weights)

    def nearest_atoms(self, y: Vector, classes: int, excluded: Indices | None) -> Coded:
        halved = np.linalg.norm(self.dictionary.atoms - y, axis=1) / 2  # unit vectors are at most 2 apart
        if excluded is not None:
            halved[excluded] = 1
        residuals = np.ones(classes)
        np.minimum.at(residuals, self.labels, halved)
        return residuals, 1.0, (self.labels[:0], halved[:0])


class Gallery:
    def __init__(
        self,
        profile: Profile,
        owners: Sequence[str],
        vectors: Description,
        cache_mb: float = 0,
        nearest: bool = False,
    ) -> None:
        """`owners[j]` is the person of row j in each channel's vectors. There must be at least one.

        `nearest` is for comparison only: the distance to a person's nearest atom replaces their residual.
        """
        self._nearest = nearest
        self._vectors = {channel: vectors[channel] for channel in profile.channels}
        self.people = list(dict.fromkeys(owners))
        self._places = {person: index for index, person in enumerate(self.people)}
        self.labels = np.array([self._places[owner] for owner in owners], np.intp)
        self._indexes: list[_ChannelIndex] = []
        for channel in profile.coded:
            index = _ChannelIndex(channel, vectors[channel], self.labels, len(self.people), cache_mb)
            self._indexes.append(index)
            cache_mb -= index.dictionary.cache_bytes / 2**20
        self._conditions = profile.conditions
        if self._conditions:
            self._mean_conditions = person_means(vectors[self._conditions], self.labels, len(self.people))

    def weigh(self, description: Description, without: str | None = None) -> Evidence:
        absent = self._places.get(without or "")
        classes = len(self.people) + max(len(index.channel.background) for index in self._indexes) + 1
        parts = []
        for index in self._indexes:
            channel, vector = index.channel, description[index.channel]
            classify = index.nearest_atoms if self._nearest else index.sparse_code
            excluded = None if absent is None else np.flatnonzero(index.labels == absent)
            distances = index.means.distances(vector)
            if absent is not None:
                distances[absent] = np.inf
            parts.append(ChannelEvidence(channel, *classify(channel.as_atoms(vector), classes, excluded), distances))
        if self._conditions is None:
            return Evidence.fused(self.people, parts)
        discounts = discounts_for_conditions(self._mean_conditions, description[self._conditions])
        return Evidence.fused(self.people, parts, discounts)

    def vectors_of(self, person: str, channel: Channel) -> Vector:
        return self._vectors[channel].compress(self.labels == self._places[person], axis=0)

    def spread_of_faces(self, most: int) -> Iterator[tuple[str, Description]]:
        for row in evenly(len(self.labels), most):
            yield self.people[self.labels[row]], {channel: rows[row] for channel, rows in self._vectors.items()}
