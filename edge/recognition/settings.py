"""The choices that a user has about recognition. It imports nothing heavy, since the configuration uses it."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta, Struct

ProfileName = Literal["fused", "classic"]
Security = Literal["standard", "high", "highest"]
FeatureKind = Literal["learned", "constraint", "geometry", "downsample", "random"]

DEFAULT_DIM = 240


class ChannelSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    feature: FeatureKind
    weight: Annotated[float, Meta(gt=0, le=1000)] = 1.0
    dim: Annotated[int, Meta(ge=8, le=2048)] | None = None
    sampling: Literal["gradients", "downsample", "random"] | None = None
    lighting: Literal["none", "log", "quotient"] | None = None
    sparse_error: bool = False
    network: str | None = None
    network_input: Literal["centred", "bytes"] | None = None

    def __post_init__(self) -> None:
        grey = self.feature in ("downsample", "random") or self.sampling in ("downsample", "random")
        applies = {
            "sampling": self.feature == "constraint",
            "lighting": self.feature == "constraint",
            "dim": grey,
            "sparse_error": "downsample" in (self.feature, self.sampling),
            "network": self.feature == "learned",
            "network_input": self.network is not None,
        }
        for key, applicable in applies.items():
            if getattr(self, key) and not applicable:
                raise ValueError(f"`{key}` does not apply to this `{self.feature}` channel")
        if self.network and not self.network_input:
            raise ValueError('`network` needs `network_input`: "bytes" for SFace, "centred" for most others')


PROFILES: dict[ProfileName, tuple[ChannelSettings, ...]] = {
    "fused": (
        ChannelSettings(feature="learned", weight=0.9),
        ChannelSettings(feature="constraint", weight=0.1),
    ),
    "classic": (
        ChannelSettings(feature="constraint", weight=0.9),
        ChannelSettings(feature="geometry", weight=0.1),
    ),
}


@dataclass(frozen=True, slots=True)
class Level:
    false_accept_rate: float  # that calibration aims for, for one image of a stranger
    tenfolds: int  # by which strangers are to be rarer than at the standard threshold


LEVELS: dict[Security, Level] = {
    "standard": Level(1e-3, 0),
    "high": Level(1e-4, 1),
    "highest": Level(1e-5, 2),
}
