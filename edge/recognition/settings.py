"""The choices that a user has about recognition. It imports nothing heavy, since the configuration uses it."""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

ProfileName = Literal["fused", "classic"]
Security = Literal["standard", "high", "highest"]
Fusion = Literal["residuals", "concatenation"]
Sampling = Literal["gradients", "downsample", "decimate", "random"]
LightingName = Literal["none", "log", "quotient", "local"]
_Subspace = Literal["pca", "lda", "ica", "fastica", "nmf", "kpca", "kfda", "lpp"]
_Lit = Literal["quotient", "classic_quotient", "relit"]
FeatureKind = Literal["learned", "constraint", "geometry", "downsample", "random", _Subspace, _Lit]
SUBSPACES = get_args(_Subspace)

MAX_SAMPLES = 12  # of each person
DEFAULT_DIM = 240
_GRIDS = ("downsample", "decimate")


class ChannelSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    feature: FeatureKind
    weight: Annotated[float, Meta(gt=0, le=1000)] = 1.0
    dim: Annotated[int, Meta(ge=2, le=2048)] | None = None
    sampling: Sampling | None = None
    lighting: LightingName | None = None
    sparse_error: bool = False
    network: str | None = None
    network_input: Literal["centred", "bytes"] | None = None

    @property
    def fit_key(self) -> str | None:
        """The name of what `lassogate fit` must learn for it, if anything."""
        needs_fit = self.feature in (*SUBSPACES, *get_args(_Lit))
        return "/".join(str(part) for part in (self.feature, self.lighting, self.dim) if part) if needs_fit else None

    def __post_init__(self) -> None:
        on_a_grid = self.feature == "downsample" or self.sampling in _GRIDS
        grey = on_a_grid or "random" in (self.feature, self.sampling)
        if grey and self.dim and self.dim < 8:
            raise ValueError("`dim` must be at least 8 for grey levels")
        applies = {
            "sampling": self.feature == "constraint" or (self.feature == "downsample" and self.sampling in _GRIDS),
            "lighting": self.feature in ("constraint", "downsample", "random", *SUBSPACES),
            "dim": grey or self.feature in (*SUBSPACES, "quotient", "relit"),
            "sparse_error": on_a_grid,
            "network": self.feature == "learned",
            "network_input": self.network is not None,
        }
        for key, applicable in applies.items():
            if getattr(self, key) and not applicable:
                raise ValueError(f"`{key}` does not apply to this `{self.feature}` channel")
        if self.network and not self.network_input:
            raise ValueError('`network` needs `network_input`: "bytes" for SFace, "centred" for most others')


PROFILES: dict[ProfileName, tuple[ChannelSettings, ...]] = {
    # Beside a network, the constraint boxes judge covers and conditions. A weight of their own costs accuracy.
    "fused": (ChannelSettings(feature="learned"),),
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
