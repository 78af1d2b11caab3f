"""A face to be recognised. Each description of it is made when first needed, and only once."""

from functools import cached_property

from edge.features.feature import Vector
from edge.features.occlusion import Cover, View, find_cover
from edge.recognition.profile import Description, Profile
from edge.vision.face import AlignedFace


class Probe:
    def __init__(self, profile: Profile, face: AlignedFace) -> None:
        self._profile, self.face = profile, face
        self._descriptions: dict[tuple[View, bool], Description] = {}

    @cached_property
    def cover(self) -> Cover:
        return find_cover(self.face)

    @property
    def main_vector(self) -> Vector:
        return self.description(View.WHOLE)[self._profile.main_channel]

    def description(self, view: View, thorough: bool = False) -> Description:
        if (view, thorough) not in self._descriptions:
            self._descriptions[view, thorough] = self._profile.describe(self.face, view, thorough)
        return self._descriptions[view, thorough]
