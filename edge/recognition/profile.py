"""The channels in use, with the thresholds that ship for them."""

from collections.abc import Mapping, Sequence

from edge.features.constraint import Conditions
from edge.features.feature import Vector
from edge.features.learned import Learned
from edge.features.subspace import Arrays
from edge.recognition import thresholds
from edge.recognition.channel import GREY_PENALTY, THESIS_PENALTY, Channel, Concatenation, make_feature, shipped_space
from edge.recognition.settings import ChannelSettings, Fusion
from edge.vision.face import AlignedFace

Description = dict[Channel, Vector]  # of one face, or with one row for each of many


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
        penalty = GREY_PENALTY if fitted else THESIS_PENALTY
        self.coded: list[Channel] = []  # each has a dictionary and a say in the name; the heaviest is first
        for channel in sorted(settings, key=lambda channel: -channel.weight):
            feature = make_feature(channel, fits)
            space = shipped_space(feature) if fitted else None
            signed_penalty = GREY_PENALTY if channel.sparse_error else penalty
            self.coded.append(Channel(feature, space, channel.weight / total, channel.sparse_error, signed_penalty))
        features = [channel.feature for channel in self.coded]
        self.networks = {feature.network for feature in features if isinstance(feature, Learned)}
        if fusion == "concatenation" and len(self.coded) > 1:
            self.coded = [Channel(Concatenation(tuple(self.coded)), None, signed_penalty=penalty)]
        self.conditions: Channel | None = None  # tells how alike two images' light and pose are
        if fitted and self.main_channel.is_learned:
            self.conditions = Channel(Conditions(), shipped_space(Conditions()), weight=0)
        self.signature = " + ".join(map(_signature_of, self.channels))

        shipped = thresholds.shipped()
        own = next((entry for entry in shipped.values() if entry.signature == self.signature), None)
        self.calibration = own.calibration if own else None
        self.limits = own.limits if own else None
        if self.limits is None and self.main_channel.is_learned:
            # Networks of SFace's kind are trained to put faces at about the same angles, so its limits carry over.
            self.limits = shipped["fused"].limits

    @property
    def channels(self) -> list[Channel]:
        """All that describe a face."""
        return [*self.coded, self.conditions] if self.conditions else self.coded

    @property
    def main_channel(self) -> Channel:
        return self.coded[0]

    def describe(self, face: AlignedFace, thorough: bool = False) -> Description:
        """Enrolled faces are always described thoroughly."""
        return {channel: channel.describe(face, thorough) for channel in self.channels}


def _signature_of(channel: Channel) -> str:
    signature = f"{channel.weight:.3g} {channel.producer}"
    return f"{signature} sparse error" if channel.sparse_error else signature
