"""Taking samples of one person's face from a photo or a clip."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.devices.opencv_capture import VideoFile
from edge.errors import UnusableFileError
from edge.features.occlusion import find_cover
from edge.files.listing import is_clip
from edge.gallery.engine import Engine
from edge.recognition.hygiene import misfits, most_varied
from edge.recognition.profile import Description
from edge.store.faces import pack, unpack
from edge.vision.face import AlignedFace, Image
from edge.vision.measured_face import MeasuredFace, clear_subject
from edge.vision.photos import read_photo
from edge.vision.quality import TO_ENROL, Flaw
from edge.vision.still_search import find_in_still

MAX_CLIP_S = 600
_FRAMES_EXAMINED, _SAMPLES_KEPT = 24, 5  # of each clip
_SHORTEST_GAP_S = 0.2
_MOST_MISFITS = 0.2

FLAW_TEXTS = {
    Flaw.CUT_OFF: "the face is cut off by the edge of the image",
    Flaw.TOO_SMALL: f"the face is too small: its eyes must be {TO_ENROL.eye_distance_px:g} pixels apart",
    Flaw.TOO_DARK: "the face is too dark",
    Flaw.TOO_BRIGHT: "the face is overexposed",
    Flaw.LOW_CONTRAST: "the face has too little contrast",
    Flaw.TURNED_AWAY: "the face is turned too far from the camera",
    Flaw.BLURRED: "the face is blurred",
    Flaw.NOISY: "the face is too grainy; it needs more light",
    Flaw.POORLY_FITTED: "the eyes, nose and mouth cannot be located well; it needs a clear, upright view of the face",
    Flaw.COVERED: "the eyes, or the nose and mouth, are covered",
}


@dataclass(frozen=True, slots=True)
class Sample:
    """A face as it is stored, with its vectors."""

    packed: bytes
    description: Description

    @classmethod
    def of(cls, face: AlignedFace, engine: Engine) -> "Sample":
        # Described as stored, so that vectors made again later are the same.
        packed = pack(face)
        return cls(packed, engine.profile.describe(unpack(packed), thorough=True))


def take_samples(path: Path, engine: Engine) -> list[Sample]:
    """At least one, or UnusableFileError."""
    if is_clip(path):
        return _from_clip(path, engine)
    return [Sample.of(_subject(read_photo(path).image, engine), engine)]


def obstacle_to_enrolling(measured: MeasuredFace) -> str | None:
    flaw = measured.quality.flaw(TO_ENROL)
    if flaw in (None, Flaw.POORLY_FITTED) and find_cover(measured.face).is_certain:  # a cover spoils the fit too
        flaw = Flaw.COVERED
    return FLAW_TEXTS[flaw] if flaw else None


def _subject(image: Image, engine: Engine) -> AlignedFace:
    faces = find_in_still(engine.landmarker, image)
    if not faces:
        raise UnusableFileError("no face found")
    subject = clear_subject(faces, image)
    if subject is None:
        raise UnusableFileError(f"{len(faces)} faces, and none is clearly the subject; crop it to one")
    measured = MeasuredFace.of(image, subject)
    if obstacle := obstacle_to_enrolling(measured):
        raise UnusableFileError(obstacle)
    return measured.face


def _from_clip(path: Path, engine: Engine) -> list[Sample]:
    clip = VideoFile(path)
    gap_s = max(min(clip.frame_count / clip.fps, MAX_CLIP_S) / _FRAMES_EXAMINED, _SHORTEST_GAP_S)
    samples, faults, due_s = [], Counter[str](), 0.0
    for frame in clip:
        if max(frame.time_s, clip.frame_count / clip.fps) > MAX_CLIP_S:
            raise UnusableFileError(f"the clip is longer than {MAX_CLIP_S // 60} minutes")
        if frame.time_s >= due_s:
            due_s += max(gap_s, frame.time_s / _FRAMES_EXAMINED)  # the clip may not state its length
            try:
                samples.append(Sample.of(_subject(frame.image, engine), engine))
            except UnusableFileError as fault:
                faults[str(fault)] += 1
    if not samples:
        raise UnusableFileError(faults.most_common(1)[0][0])
    return of_one_person(samples, engine)


def of_one_person(samples: list[Sample], engine: Engine) -> list[Sample]:
    """The most varied few of a sequence of frames."""
    main, limits = engine.profile.main_channel, engine.profile.limits
    vectors = np.array([sample.description[main] for sample in samples])
    odd = misfits(main, vectors[:0], vectors, limits.surely_different) if limits else set()
    if len(odd) > _MOST_MISFITS * len(samples):
        raise UnusableFileError("the clip shows more than one person")
    rows = [row for row in range(len(samples)) if row not in odd]
    return [samples[rows[kept]] for kept in most_varied(vectors[rows], _SAMPLES_KEPT)]
