"""What the experiments share: faces that are read once, splits, and rank-1 by the product's own gallery."""

import math
import re
import statistics
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from edge.config.settings import Config
from edge.gallery.engine import landmarker_for
from edge.gallery.training import photo_faces
from edge.lab.protocols import Protocol, photos_by_person, split_folder
from edge.recognition.fitting import fit_channels
from edge.recognition.gallery import Gallery
from edge.recognition.profile import Description, Profile
from edge.recognition.settings import ChannelSettings, Fusion
from edge.vision.face import AlignedFace

SEEDS = range(5)
Faces = dict[Path, AlignedFace]
Describer = Callable[[Path, Gallery], Description]


def channel(feature: Any, **settings: Any) -> ChannelSettings:
    return ChannelSettings(feature=feature, **settings)


@cache
def faces_of(folder: Path, aligned: bool, fewest: int = 1) -> Faces:
    """Of the people with at least `fewest` photos. A photo with no face is left out, and later counts as a miss."""
    landmarker = None if aligned else landmarker_for(Config())
    paths = [path for photos in photos_by_person(folder).values() if len(photos) >= fewest for path in photos]
    found = photo_faces({str(path): [path] for path in paths}, landmarker, lambda *_: None)
    return {Path(name): face for name, face in found}


def splits(folder: Path, train: int | Literal["half"] = "half") -> list[Protocol]:
    return [split_folder(folder, train, seed) for seed in SEEDS]


class Method:
    """Channels, fitted on a protocol's own enrolment if they need it. It describes each face once."""

    def __init__(
        self, faces: Faces, channels: Sequence[ChannelSettings], fusion: Fusion = "residuals", fits: Any = None
    ) -> None:
        self.faces, self.profile = faces, Profile(channels, False, fits, fusion)
        self._described: dict[Path, Description] = {}

    @classmethod
    def fitted(cls, faces: Faces, settings: ChannelSettings, protocol: Protocol, seed: int) -> "Method":
        examples = ((person, faces[path]) for person, paths in protocol.enrol.items() for path in paths)
        return cls(faces, [settings], fits=fit_channels([settings], examples, seed))

    def describe(self, path: Path) -> Description:
        if path not in self._described:
            self._described[path] = self.profile.describe(self.faces[path])
        return self._described[path]

    def gallery(self, protocol: Protocol, nearest: bool = False) -> Gallery:
        rows = [(person, path) for person, paths in protocol.enrol.items() for path in paths if path in self.faces]
        vectors = {each: np.array([self.describe(path)[each] for _, path in rows]) for each in self.profile.channels}
        return Gallery(self.profile, [person for person, _ in rows], vectors, 128, nearest)

    def outcomes(
        self, protocol: Protocol, nearest: bool = False, describe: Describer | None = None
    ) -> dict[Path, bool]:
        gallery, right = self.gallery(protocol, nearest), {}
        for person, path in protocol.probes:
            if path in self.faces:
                evidence = gallery.weigh(describe(path, gallery) if describe else self.describe(path))
                right[path] = evidence.people[evidence.candidate] == person
        return right

    def rank1(self, protocol: Protocol, nearest: bool = False, describe: Describer | None = None) -> float:
        return 100 * sum(self.outcomes(protocol, nearest, describe).values()) / len(protocol.probes)


def light_angle(path: Path) -> float:
    """Degrees between the camera and the light of a Yale B photo."""
    azimuth, elevation = (math.radians(int(number)) for number in re.findall(r"[AE]([+-]\d+)", path.name))
    return round(math.degrees(math.acos(math.cos(azimuth) * math.cos(elevation))), 3)


def spread(values: Sequence[float]) -> str:
    return f"{statistics.fmean(values):.1f} ± {statistics.stdev(values):.1f}"


def table(headings: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
