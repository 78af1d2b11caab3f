"""Runs the suite's rows through the checks of `import` and the daemon's decision."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edge.gallery.memory import Budget
from edge.lab.evaluation import recogniser_over, screened, stacked
from edge.lab.protocols import Protocol
from edge.recognition.channel import space_of
from edge.recognition.evidence import AnyGallery
from edge.recognition.gallery import Gallery
from edge.recognition.large_gallery import LargeGallery
from edge.recognition.probe import Probe
from edge.recognition.profile import Description, Profile
from edge.recognition.recogniser import Match, Recogniser
from edge.recognition.settings import ChannelSettings, Security
from tools.accuracy.photos import Photos
from tools.accuracy.suite import Row
from tools.synthetic import SAMPLES, synthetic_people

_CACHE_MB = 128


@dataclass(frozen=True)
class Results:
    """A margin for each photo tried, which is 0 or more where it was given a name."""

    members: list[float]  # -inf for the wrong person
    strangers: list[float]
    stranger_names: list[str]

    @classmethod
    def pooled(cls, parts: Sequence["Results"]) -> "Results":
        return cls(
            [margin for part in parts for margin in part.members],
            [margin for part in parts for margin in part.strangers],
            [name for part in parts for name in part.stranger_names],
        )

    def cell(self, threshold: float = 0) -> str:
        named = int(np.greater_equal(self.strangers, threshold).sum())
        members = f"{np.greater_equal(self.members, threshold).mean():.1%}" if self.members else "-"
        return f"{members} / {named}" + (f" ({named / len(self.strangers):.2%})" if named else "")


class Site:
    """One draw's people, enrolled."""

    def __init__(self, photos: Photos, profile: Profile, draw: Protocol, synthetic: int) -> None:
        self._photos, self.profile, self.draw = photos, profile, draw
        self.samples = {
            person: [profile.describe(face, True) for face in map(photos.enrolled, files) if face]
            for person, files in draw.enrol.items()
        }
        owners, vectors = stacked(profile, screened(profile, self.samples))
        if synthetic:
            owners += [f"synthetic {row // SAMPLES}" for row in range(synthetic * SAMPLES)]
            real, labels = photos.lfw_fit.faces, photos.lfw_fit.labels
            for channel, rows in vectors.items():
                like = np.array([channel.describe(face, thorough=True) for face in real])
                vectors[channel] = np.vstack([rows, synthetic_people(like, labels, synthetic)])
        self.gallery = _gallery(profile, owners, vectors)

    def probe(self, photo: Path) -> Probe | None:
        """None unless its face is good enough to be judged."""
        face, flaw = self._photos.seen(photo) or (None, None)
        return Probe(self.profile, face) if face and not flaw else None

    def match(self, recogniser: Recogniser, photo: Path) -> Match:
        probe = self.probe(photo)
        return recogniser.match(probe) if probe else Match(None, -np.inf)


class Bench:
    """The suite, for one choice of channels."""

    def __init__(self, photos: Photos, channels: Sequence[ChannelSettings]) -> None:
        self._photos, self.profile = photos, Profile(channels)

    def sites(self, row: Row) -> Iterator[Site]:
        for draw in row.draws:
            profile = self._refitted_without(draw) if row.is_left_out_of_fit else self.profile
            yield Site(self._photos, profile, draw, row.synthetic_people)

    def run(self, row: Row, security: Security = "standard") -> Results:
        results = Results([], [], [])
        for site in self.sites(row):
            recogniser = recogniser_over(site.profile, site.gallery, security)
            for person, photo in site.draw.probes:
                match = site.match(recogniser, photo)
                results.members.append(match.margin if match.candidate == person else -np.inf)
            for person, photo in site.draw.strangers:
                results.strangers.append(site.match(recogniser, photo).margin)
                results.stranger_names.append(person)
        return results

    def _refitted_without(self, draw: Protocol) -> Profile:
        main, *others = self.profile.coded
        if not main.is_learned:  # no other channel is fitted on FairFace
            return self.profile
        left_out = {photo for photos in draw.enrol.values() for photo in photos} | {p for _, p in draw.strangers}
        profile = copy(self.profile)
        profile.coded = [replace(main, space=space_of(self._photos.learned_fit.arrays(left_out))), *others]
        return profile


def _gallery(profile: Profile, owners: list[str], vectors: Description) -> AnyGallery:
    """Of the kind that the daemon would use."""
    if not Budget(0, profile).is_large(len(set(owners))):
        return Gallery(profile, owners, vectors, _CACHE_MB)
    gallery = LargeGallery(profile, lambda channel, face_ids, _: vectors[channel][face_ids])
    gallery.add(range(len(owners)), owners, vectors[profile.main_channel])
    return gallery
