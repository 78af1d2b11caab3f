"""A face to be recognised. Each description of it is made when first needed, and only once."""

from functools import cached_property

from edge.features.feature import Vector
from edge.features.occlusion import Cover, find_cover
from edge.recognition.profile import Description, Profile
from edge.vision.face import AlignedFace


class Probe:
    def __init__(self, profile: Profile, face: AlignedFace) -> None:
        self._profile, self.face = profile, face

    @cached_property
    def cover(self) -> Cover:
        return find_cover(self.face)

    @cached_property
    def quick_description(self) -> Description:
        return self._profile.describe(self.face)

    @cached_property
    def thorough_description(self) -> Description:
        return self._profile.describe(self.face, thorough=True)

    @property
    def main_vector(self) -> Vector:
        return self.quick_description[self._profile.main_channel]
