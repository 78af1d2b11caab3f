"""The enrolled faces as dictionaries, and the evidence that they give about a new face."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.features.feature import Vector
from edge.features.occlusion import View
from edge.recognition.channel import Channel
from edge.recognition.profile import Description, Profile
from edge.sparse import Dictionary, class_residuals, concentration_index, fuse_residuals
from edge.sparse.lars import Floats, Indices

_CODE_SHARE = 0.35
_USUAL_MURK, _MURK_DISTANCE = 0.38, 0.27
_USUAL_SAMPLES = 5  # for each person, where the thresholds were set


@dataclass(frozen=True, slots=True)
class Evidence:
    """Arrays have one entry for each person."""

    explained: Floats  # 1 - the fused class residual: how much of the face that person's atoms account for
    closeness: Floats  # 1 - the fused distance to that person's mean
    distances: Floats  # to that person's mean, in the main channel
    concentration: float  # SCI, in the main channel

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


class _ChannelIndex:
    def __init__(self, channel: Channel, vectors: Vector, labels: Indices, people: int, cache_mb: float) -> None:
        self.channel = channel
        background = channel.space.background if channel.space else vectors[:0]
        atoms = channel.as_atoms(np.vstack([vectors, background]))
        self.dictionary = Dictionary(atoms, cache_mb, sparse_error=channel.sparse_error)
        # Each background atom stands for another stranger, so each is a class.
        self.labels = np.concatenate([labels, people + np.arange(len(background))])
        counts = np.bincount(labels, minlength=people)
        self._means = np.zeros((people, vectors.shape[1]), np.float32)
        np.add.at(self._means, labels, vectors)
        self._means /= counts[:, None].astype(np.float32)
        self._murkiness = channel.murkiness(self._means)
        squared_means = np.einsum("ij,ij->i", self._means, self._means)
        variance = np.bincount(labels, np.einsum("ij,ij->i", vectors, vectors)) / counts - squared_means
        # The mean of many samples is nearer to everybody. This puts back the noise that averaging removed.
        self._squared_means = squared_means + variance * np.maximum(1 / _USUAL_SAMPLES - 1 / counts, 0)

    def sparse_code(self, y: Vector, classes: int, excluded: Indices | None) -> tuple[Floats, float]:
        """The class residuals, and SCI."""
        code = self.dictionary.solve(y, self.channel.penalty, self.channel.positive, exclude=excluded)
        residuals = class_residuals(self.dictionary.atoms, self.labels, classes, y, code)
        return residuals, concentration_index(self.labels, classes, code)

    def nearest_atoms(self, y: Vector, classes: int, excluded: Indices | None) -> tuple[Floats, float]:
        halved = np.linalg.norm(self.dictionary.atoms - y, axis=1) / 2  # unit vectors are at most 2 apart
        if excluded is not None:
            halved[excluded] = 1
        residuals = np.ones(classes)
        np.minimum.at(residuals, self.labels, halved)
        return residuals, 1.0

    def distances(self, vector: Vector) -> Floats:
        squared = self._squared_means - 2 * (self._means @ vector) + vector @ vector
        # To a network, poor images look alike. That flatters a stranger only if both sides are poor.
        shared_murk = np.maximum(np.minimum(self._murkiness, self.channel.murkiness(vector)) - _USUAL_MURK, 0)
        return np.asarray(np.sqrt(np.maximum(squared, 0)) + _MURK_DISTANCE * shared_murk)


class Gallery:
    def __init__(
        self,
        profile: Profile,
        owners: Sequence[str],
        vectors: Description,
        cache_mb: float,
        nearest: bool = False,
    ) -> None:
        """`owners[j]` is the person of row j in each channel's vectors. There must be at least one.

        `nearest` is for comparison only: the distance to a person's nearest atom replaces their residual.
        """
        self._nearest = nearest
        self.people = list(dict.fromkeys(owners))
        position = {person: index for index, person in enumerate(self.people)}
        self.labels = np.array([position[owner] for owner in owners], np.intp)
        self._views: dict[View, list[_ChannelIndex]] = {}
        for view, channels in profile.views.items():
            self._views[view] = []
            for channel in channels:
                budget_mb = cache_mb if view is View.WHOLE else 0  # covered faces are rare
                index = _ChannelIndex(channel, vectors[channel], self.labels, len(self.people), budget_mb)
                self._views[view].append(index)
                cache_mb -= index.dictionary.cache_bytes / 2**20

    def weigh(self, description: Description, view: View, without: int | None = None) -> Evidence:
        """`without` is a person to leave out, as if they were not enrolled."""
        indexes, people = self._views[view], len(self.people)
        classes = max(people, *(int(index.labels[-1]) + 1 for index in indexes)) + 1  # the last has no atoms
        excluded = np.flatnonzero(self.labels == without) if without is not None else None
        residuals, concentrations = [], []
        for index in indexes:
            channel, vector = index.channel, description[index.channel]
            classify = index.nearest_atoms if self._nearest else index.sparse_code
            by_class, concentration = classify(channel.as_atoms(vector), classes, excluded)
            residuals.append(by_class)
            concentrations.append(concentration)
        weights = [index.channel.weight for index in indexes]
        fused = fuse_residuals(residuals, weights)
        distances = np.array([index.distances(description[index.channel]) for index in indexes])
        if without is not None:
            distances[:, without] = np.inf
        closeness = 1 - np.average(distances, axis=0, weights=weights)
        return Evidence(1 - fused[:people] / max(fused[-1], 1e-12), closeness, distances[0], concentrations[0])
