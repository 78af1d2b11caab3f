"""A feature, and the space in which its vectors are compared."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from edge.errors import UsageError
from edge.features.constraint import ConstraintGradients, ConstraintGreys
from edge.features.face_networks import own_network, sface
from edge.features.feature import Feature, Vector, unit
from edge.features.fitted import average_face, fitted
from edge.features.geometry import Geometry
from edge.features.learned import Learned
from edge.features.pixels import DownsampledFace, RandomFace
from edge.features.quotient import Quotient, Relit
from edge.features.subspace import Arrays, Subspace
from edge.recognition.settings import DEFAULT_DIM, SUBSPACES, ChannelSettings
from edge.vision.face import AlignedFace

_LEARNED_PENALTY, _POSITIVE_PENALTY = 0.15, 0.08
# Raw grey levels need many atoms, of both signs, to explain the light. The thesis leaves almost no residual.
GREY_PENALTY, THESIS_PENALTY = 0.005, 0.001


class NotFittedError(UsageError):
    """A channel needs arrays that `lassogate fit` has not made, or that an erasure has deleted."""


@dataclass(frozen=True, eq=False)
class Space:
    """Fitted on many people: centring, whitening of what varies within a person, and background vectors."""

    mean: Vector
    projection: Vector
    background: Vector
    # Atoms have unit length, which would forget how far a face is from the average one. A constant extra
    # coordinate keeps that distance. Where it tells nothing, this is 0 and vectors have unit length too.
    lift: float
    # Weights, then a bias, that read off a vector how grainy, dim or tightly cropped its image was: about 1 for very.
    murk: Vector | None = None

    def embed(self, raw: Vector) -> Vector:
        vectors = (raw - self.mean) @ self.projection
        return vectors if self.lift else unit(vectors)


@dataclass(frozen=True, eq=False)
class Channel:
    feature: Feature
    space: Space | None
    weight: float = 1.0
    sparse_error: bool = False
    signed_penalty: float = GREY_PENALTY

    @cached_property
    def producer(self) -> str:
        """The key of its cached vectors."""
        arrays = self.space.mean.tobytes() + self.space.projection.tobytes() if self.space else b""
        return f"{self.feature.name}@{hashlib.sha256(arrays).hexdigest()[:8]}"

    @cached_property
    def dim(self) -> int:
        return int(self.space.projection.shape[1]) if self.space else len(self.feature(average_face()))

    @property
    def background(self) -> Vector:
        return self.space.background if self.space else np.empty((0, self.dim), np.float32)

    @property
    def is_learned(self) -> bool:
        return isinstance(self.feature, Learned)

    @property
    def positive(self) -> bool:
        return self.space is not None or self.is_learned

    @property
    def is_plain(self) -> bool:
        """Whether its dictionary holds nothing but the faces and the background."""
        return not (self.sparse_error or isinstance(self.feature, Relit))

    @property
    def atoms_per_face(self) -> int:
        """At most."""
        return 1 + self.feature.copy_count if isinstance(self.feature, Relit) else 1

    @property
    def penalty(self) -> float:
        if self.is_learned:
            return _LEARNED_PENALTY
        return _POSITIVE_PENALTY if self.positive else self.signed_penalty

    def describe(self, face: AlignedFace, thorough: bool = False) -> Vector:
        raw = self.feature(face, thorough)
        return self.space.embed(raw) if self.space else unit(raw)

    def murkiness(self, vectors: Vector) -> Vector:
        murk = self.space.murk if self.space else None
        return np.zeros(vectors.shape[:-1], np.float32) if murk is None else vectors @ murk[:-1] + murk[-1]

    def as_atoms(self, vectors: Vector) -> Vector:
        if self.space and self.space.lift:
            lift = np.full((*vectors.shape[:-1], 1), self.space.lift, np.float32)
            return unit(np.concatenate([vectors, lift], axis=-1))
        return vectors

    def from_atoms(self, atoms: Vector) -> Vector:
        if self.space and self.space.lift:
            return np.asarray(atoms[:, :-1] * (self.space.lift / atoms[:, -1:]), np.float32)
        return atoms


def space_of(arrays: Arrays) -> Space:
    return Space(arrays["mean"], arrays["projection"], arrays["background"], float(arrays["lift"]), arrays.get("murk"))


def shipped_space(feature: Feature) -> Space | None:
    arrays = fitted(feature.name)
    return space_of(arrays) if arrays else None


@dataclass(frozen=True)
class Concatenation:
    """The thesis's baseline for fusion (4.7): one long vector, in which each channel counts by its weight."""

    channels: tuple[Channel, ...]

    @property
    def name(self) -> str:
        return f"concatenation({', '.join(f'{part.weight:.3g} {part.producer}' for part in self.channels)})"

    def __call__(self, face: AlignedFace, thorough: bool = False) -> Vector:
        return np.concatenate(
            [np.float32(part.weight**0.5) * unit(part.describe(face, thorough)) for part in self.channels]
        )


def make_feature(settings: ChannelSettings, fits: Mapping[str, Arrays] | None = None) -> Feature:
    dim, lighting = settings.dim or DEFAULT_DIM, settings.lighting or "none"
    if key := settings.fit_key:
        if not fits or key not in fits:
            raise NotFittedError(
                f"the channel {key} has not been fitted; run `lassogate fit`, on the gallery or a folder"
            )
        if settings.feature in SUBSPACES:
            return Subspace(key, lighting, fits[key])
        return Relit(key, fits[key]) if settings.feature == "relit" else Quotient(key, fits[key])
    match settings.feature, settings.sampling:
        case "learned", _ if settings.network:
            return Learned(own_network(Path(settings.network), centred=settings.network_input != "bytes"))
        case "learned", _:
            return Learned(sface())
        case "constraint", ("downsample" | "decimate" | "random") as sampling:
            return ConstraintGreys(sampling, lighting, dim)
        case "constraint", _:
            return ConstraintGradients(settings.lighting or "log")
        case "geometry", _:
            return Geometry()
        case "downsample", _:
            return DownsampledFace(dim, not settings.sparse_error, settings.sampling == "decimate", lighting)
        case _:
            return RandomFace(dim, lighting)
