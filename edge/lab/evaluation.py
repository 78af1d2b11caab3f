"""Runs a protocol through the daemon's own enrolment checks and recogniser, with no state folder."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from edge.enrolment.sampling import take_samples
from edge.enrolment.screening import Screening
from edge.errors import LassogateError, UnusableFileError
from edge.features.occlusion import UNCOVERED
from edge.gallery.engine import Engine
from edge.gallery.stills import central_face, faces_in
from edge.lab.protocols import Protocol
from edge.recognition.calibration import gallery_calibration
from edge.recognition.evidence import AnyGallery
from edge.recognition.gallery import Gallery
from edge.recognition.hygiene import most_varied
from edge.recognition.probe import Probe
from edge.recognition.profile import Description, Profile
from edge.recognition.recogniser import Match, Recogniser
from edge.recognition.refinement import refined
from edge.recognition.settings import MAX_SAMPLES, Security
from edge.recognition.trials import Trials
from edge.vision.quality import Flaw

_CACHE_MB = 128
Seen = tuple[Probe, Flaw | None]


@dataclass(frozen=True, slots=True)
class Method:
    """How an evaluation enrols and classifies."""

    screened: bool  # enrol as `import` would; otherwise take every photo that has a face, as the papers do
    aligned: bool = False
    classifier: Literal["src", "nearest"] = "src"
    security: Security = "standard"
    refine: bool = False  # the alignment of each probe


@dataclass(slots=True)
class Evaluation:
    """One measurement of a protocol."""

    engine: Engine
    method: Method
    tick: Callable[[], object] = lambda: None
    skipped: dict[Path, str] = field(default_factory=dict)

    def run(self, protocol: Protocol) -> Trials:
        """Without strangers in the protocol, each probe is also tried as one, with its own person left out."""
        recogniser = self.enrol({person: self.describe(paths) for person, paths in protocol.enrol.items()})
        trials = Trials(recogniser, members_stand_in=not protocol.strangers)
        for person, path in [*protocol.probes, *((None, path) for _, path in protocol.strangers)]:
            started = time.perf_counter()
            seen = self.see(path)
            seen = realigned(recogniser, seen) if seen and self.method.refine else seen
            trials.add(person, match_seen(recogniser, seen), time.perf_counter() - started)
            if person and trials.members_stand_in:
                trials.add(None, match_seen(recogniser, seen, without=person))
            self.tick()
        return trials

    def see(self, path: Path) -> Seen | None:
        """The face nearest the photo's centre."""
        try:
            if self.method.aligned:
                return _whole_image(path, self.engine.profile), None
            return next(((face.probe, face.flaw) for face in faces_in(path, self.engine)), None)
        except UnusableFileError as fault:
            self.skipped[path] = str(fault)
            return None

    def describe(self, paths: Iterable[Path]) -> list[Description]:
        descriptions = []
        for path in paths:
            if self.method.screened:
                try:
                    descriptions += [sample.description for sample in take_samples(path, self.engine)]
                except UnusableFileError as fault:
                    self.skipped[path] = str(fault)
            elif seen := self.see(path):
                descriptions.append(seen[0].thorough_description)
            else:
                self.skipped.setdefault(path, "no face found")
            self.tick()
        return descriptions

    def enrol(self, people: dict[str, list[Description]]) -> Recogniser:
        profile = self.engine.profile
        owners, vectors = stacked(profile, screened(profile, people) if self.method.screened else people)
        gallery = Gallery(profile, owners, vectors, _CACHE_MB, nearest=self.method.classifier == "nearest")
        return recogniser_over(profile, gallery, self.method.security)


def screened(profile: Profile, people: dict[str, list[Description]]) -> dict[str, list[Description]]:
    """What `import` would keep of each person's faces."""
    screening, accepted = Screening(profile, name_of=str), {}
    for person, descriptions in people.items():
        if not descriptions:
            continue
        main = np.array([description[profile.main_channel] for description in descriptions])
        passed = [row for row, reason in enumerate(screening.objections(None, main[:0], main)) if reason is None]
        if kept := [passed[row] for row in most_varied(main[passed], MAX_SAMPLES)]:
            accepted[person] = [descriptions[row] for row in kept]
            screening.update(person, main[kept].mean(axis=0))
    return accepted


def stacked(profile: Profile, people: dict[str, list[Description]]) -> tuple[list[str], Description]:
    """Each face's owner, and the faces' vectors as rows."""
    owners = [person for person, descriptions in people.items() for _ in descriptions]
    faces = [description for descriptions in people.values() for description in descriptions]
    if not faces:
        raise LassogateError("no photo could be enrolled")
    return owners, {channel: np.array([face[channel] for face in faces]) for channel in profile.channels}


def recogniser_over(profile: Profile, gallery: AnyGallery, security: Security) -> Recogniser:
    """As at a site that has not been calibrated by hand."""
    floor = gallery_calibration(profile, gallery)
    return Recogniser(profile, gallery, security, floors=[floor] if floor else [])


def realigned(recogniser: Recogniser, seen: Seen) -> Seen:
    (probe, flaw), gallery, profile = seen, recogniser.gallery, recogniser.profile
    assert isinstance(gallery, Gallery)
    evidence = gallery.weigh(probe.quick_description)
    better = Probe(profile, refined(probe.face, profile.main_channel, gallery, evidence))
    better.cover = probe.cover
    return better, flaw


def match_seen(recogniser: Recogniser, seen: Seen | None, without: str | None = None) -> Match | None:
    return recogniser.match(*seen, without=without) if seen else None


def _whole_image(path: Path, profile: Profile) -> Probe:
    probe = Probe(profile, central_face(path, None))
    probe.cover = UNCOVERED  # the landmarks are only a guess
    return probe
