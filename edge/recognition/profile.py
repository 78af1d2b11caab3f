"""The channels in use, for the whole face and for each partial view, with their shipped thresholds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from edge.features.feature import Vector
from edge.features.learned import Learned
from edge.features.occlusion import View
from edge.features.subspace import Arrays
from edge.recognition.channel import GREY_PENALTY, THESIS_PENALTY, Channel, Concatenation, make_feature, shipped_space
from edge.recognition.settings import LEVELS, ChannelSettings, Fusion, Security
from edge.vision.face import AlignedFace

THRESHOLDS_PATH = Path(__file__).with_name("thresholds.json")

Description = dict[Channel, Vector]  # of one face, or with one row for each of many


@dataclass(frozen=True, slots=True)
class Calibration:
    """Thresholds on the strength of a gallery's evidence, and distances in the main channel."""

    thresholds: dict[View, float]  # at the standard level
    people: int  # the largest gallery for which they hold as they are
    tenfold: float  # the rise that admits ten times fewer strangers
    surely_same: float = 0.0  # no stranger came this near to the mean of a member's samples
    surely_different: float = 1e9  # few photos of a member are this remote from their other ones
    within_visit: float = 1e9  # hardly any two photos from one sitting are this far apart

    def tenfolds_for(self, people: int) -> float:
        """Each further person is a further chance for a stranger to resemble somebody."""
        return max(math.log10(max(people, 1) / self.people), 0)

    def threshold(self, view: View, people: int, security: Security) -> float:
        tenfolds = self.tenfolds_for(people) + LEVELS[security].tenfolds
        return self.thresholds.get(view, math.inf) + self.tenfold * tenfolds


@dataclass(frozen=True, slots=True)
class _Shipped:
    signature: str
    calibration: Calibration


class Profile:
    def __init__(
        self,
        settings: Sequence[ChannelSettings],
        fitted: bool = True,
        fits: Mapping[str, Arrays] | None = None,
        fusion: Fusion = "residuals",
    ) -> None:
        """Without `fitted`, the shipped arrays are left out: vectors are compared as they come, with no background,
        as in the thesis. `fits` are the site's own."""
        total = sum(channel.weight for channel in settings)
        whole, penalty = [], GREY_PENALTY if fitted else THESIS_PENALTY
        for channel in sorted(settings, key=lambda channel: -channel.weight):
            feature = make_feature(channel, fits)
            space = shipped_space(feature) if fitted else None
            whole.append(
                Channel(
                    feature,
                    space,
                    channel.weight / total,
                    channel.sparse_error,
                    GREY_PENALTY if channel.sparse_error else penalty,
                )
            )
        if fusion == "concatenation" and len(whole) > 1:
            whole = [Channel(Concatenation(tuple(whole)), None, signed_penalty=penalty)]
        self.signature = " + ".join(
            f"{channel.weight:.3g} {channel.producer}{' sparse error' * channel.sparse_error}" for channel in whole
        )
        shipped = msgspec.json.decode(THRESHOLDS_PATH.read_bytes(), type=dict[str, _Shipped]).values()
        self.calibration = next((entry.calibration for entry in shipped if entry.signature == self.signature), None)
        self.views: dict[View, list[Channel]] = {View.WHOLE: whole}
        if isinstance(whole[0].feature, Learned) and fitted:
            for view in (View.ABOVE_MASK, View.AROUND_EYES):
                self.views[view] = [Channel(Learned(view), shipped_space(Learned(view)))]

    @property
    def channels(self) -> list[Channel]:
        return [channel for channels in self.views.values() for channel in channels]

    @property
    def main_channel(self) -> Channel:
        return self.views[View.WHOLE][0]

    def describe(self, face: AlignedFace, view: View, thorough: bool = False) -> Description:
        return {channel: channel.describe(face, thorough) for channel in self.views[view]}

    def describe_for_gallery(self, face: AlignedFace) -> Description:
        return {channel: channel.describe(face, thorough=True) for channel in self.channels}
