"""What a gallery has to say about a new face."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from edge.features.feature import Vector, unit
from edge.recognition.channel import Channel
from edge.recognition.profile import Description
from edge.sparse import fuse_residuals
from edge.sparse.algebra import Floats, Indices

_CODE_SHARE = 0.35
_USUAL_MURK, _MURK_DISTANCE = 0.4, 0.18
_SAME_CONDITIONS_DISTANCE = 0.07
_USUAL_SAMPLES = 5  # for each person, where the thresholds were set


Coded = tuple[Floats, float, tuple[Indices, Floats]]  # the middle of a ChannelEvidence


class ChannelEvidence(NamedTuple):
    """Of one channel."""

    channel: Channel
    residuals: Floats  # by class: the people first, and last a class with no atoms
    concentration: float
    code: tuple[Indices, Floats]  # each weight's class, and the weights
    distances: Floats


@dataclass(frozen=True, slots=True)
class Evidence:
    """Arrays have one entry for each of `people`: everybody, or a large gallery's shortlist."""

    people: Sequence[str]
    explained: Floats  # 1 - the fused class residual: how much of the face that person's atoms account for
    closeness: Floats  # 1 - the fused distance to that person's mean
    distances: Floats  # to that person's mean, in the main channel
    concentration: float  # SCI, in the main channel
    code: tuple[Indices, Floats]  # the main channel's: each weight's place in `people` or beyond, and the weights

    @classmethod
    def fused(
        cls, people: Sequence[str], parts: Sequence[ChannelEvidence], discounts: Floats | float = 0
    ) -> "Evidence":
        """`discounts` are taken off each person's closeness."""
        weights = [part.channel.weight for part in parts]
        fused = fuse_residuals([part.residuals for part in parts], weights)
        closeness = 1 - sum(part.channel.weight * part.distances for part in parts) / sum(weights)
        explained = 1 - fused[: len(people)] / max(fused[-1], 1e-12)
        main = parts[0]
        return cls(people, explained, np.asarray(closeness - discounts), main.distances, main.concentration, main.code)

    @property
    def strength(self) -> Floats:
        """The code weighs a person against everybody else, but flatters the least bad match of a face
        unlike any that it holds. The distance has no such weakness, and knows nothing of look-alikes."""
        return _CODE_SHARE * self.explained + (1 - _CODE_SHARE) * self.closeness

    @property
    def ranking(self) -> Floats:
        """Highest for the least residual. Closeness only orders the people with no weight in the code."""
        return self.explained + 1e-6 * self.closeness

    @property
    def candidate(self) -> int:
        return int(np.argmax(self.ranking))


class AnyGallery(Protocol):
    @property
    def people(self) -> Collection[str]: ...

    def weigh(self, description: Description, without: str | None = None) -> Evidence:
        """`without` is a person to leave out, as if they were not enrolled."""

    def spread_of_faces(self, most: int) -> Iterator[tuple[str, Description]]:
        """Enrolled faces, spread evenly, with their owners."""


class Means:
    """The mean of each person's vectors in one channel, and how far a face is from each."""

    def __init__(self, channel: Channel, vectors: Vector, labels: Indices, people: int) -> None:
        self._channel, counts = channel, np.bincount(labels, minlength=people)
        self._means = person_means(vectors, labels, people)
        self._murkiness = channel.murkiness(self._means)
        # The mean of many samples is shorter than one sample, and so nearer to everybody.
        if channel.is_learned:  # only a direction counts, so one photo is judged like twelve
            self._means = unit(self._means)
            self._squared_means = np.ones(people)
        else:  # some of the noise that averaging removed is put back
            squared_means = np.einsum("ij,ij->i", self._means, self._means)
            variance = np.bincount(labels, np.einsum("ij,ij->i", vectors, vectors)) / counts - squared_means
            self._squared_means = squared_means + variance * np.maximum(1 / _USUAL_SAMPLES - 1 / counts, 0)

    def distances(self, vector: Vector) -> Floats:
        squared = self._squared_means - 2 * (self._means @ vector) + vector @ vector
        # To a network, poor images look alike. That flatters a stranger only if both sides are poor.
        shared_murk = np.maximum(np.minimum(self._murkiness, self._channel.murkiness(vector)) - _USUAL_MURK, 0)
        return np.asarray(np.sqrt(np.maximum(squared, 0)) + _MURK_DISTANCE * shared_murk)


def person_means(vectors: Vector, labels: Indices, people: int) -> Vector:
    counts = np.bincount(labels, minlength=people)
    sums = np.add.reduceat(vectors[np.argsort(labels, kind="stable")], np.cumsum(counts) - counts)
    return np.asarray(sums / counts[:, None].astype(np.float32), np.float32)


def discounts_for_conditions(enrolled: Vector, conditions: Vector) -> Floats:
    """How much of a face's closeness to each person may come of the same light and pose alone.

    To a network, two people look more alike in the same conditions. A member then matches far better than is needed,
    and can afford the discount. `enrolled` has each person's mean in the channel for conditions.
    """
    return np.asarray(_SAME_CONDITIONS_DISTANCE * np.maximum(enrolled @ conditions, 0))


def evenly(count: int, most: int) -> Indices:
    return np.unique(np.linspace(0, count - 1, min(most, count)).round().astype(np.intp))
