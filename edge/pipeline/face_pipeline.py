"""Frames in, verdicts out: tracking, quality, recognition and visits, with no I/O."""

import math
import time
from dataclasses import dataclass
from functools import cached_property

from edge.devices.camera import Frame
from edge.recognition.probe import Probe
from edge.recognition.recogniser import Match, Recogniser
from edge.recognition.visit import MatchedProbe, Verdict, Visit
from edge.recognition.visits import Visits
from edge.vision.face import Box, Image, Landmarks
from edge.vision.landmarker import Landmarker
from edge.vision.measured_face import MeasuredFace
from edge.vision.quality import TO_ENROL, TO_RECOGNISE, Flaw
from edge.vision.tracking import WHOLE_PICTURE, Tracker, Zone


@dataclass
class _Face:
    """A face in a frame, which is aligned and measured only if somebody asks."""

    image: Image
    landmarks: Landmarks

    @cached_property
    def measured(self) -> MeasuredFace:
        return MeasuredFace.of(self.image, self.landmarks)


@dataclass(frozen=True, slots=True)
class TrackedFace:
    """A face in the latest frame."""

    track: int
    visit: Visit
    _face: _Face

    @property
    def measured(self) -> MeasuredFace:
        return self._face.measured

    @property
    def image(self) -> Image:
        """The whole frame."""
        return self._face.image

    @property
    def landmarks(self) -> Landmarks:
        return self._face.landmarks

    @property
    def box(self) -> Box:
        return self._face.landmarks.box

    @property
    def size(self) -> float:
        """The distance between the eyes, whichever way the head is turned, over the frame's longer side."""
        return self._face.landmarks.eye_span / int(max(self._face.image.shape))


class FacePipeline:
    """The faces in view, followed from frame to frame."""

    def __init__(self, landmarker: Landmarker, recogniser: Recogniser, zone: Zone = WHOLE_PICTURE) -> None:
        self._tracker, self.recogniser = Tracker(landmarker, zone), recogniser
        self._had_turn_at: dict[int, float] = {}  # by track
        self.visits = Visits(recogniser.calibration.within_visit)
        self.present: list[TrackedFace] = []

    def use(self, recogniser: Recogniser) -> None:
        if recogniser is not self.recogniser:
            self.recogniser = recogniser
            self.visits.gallery_changed(recogniser.calibration.within_visit)

    def see(self, frame: Frame, first_track: int | None = None, deadline: float = math.inf) -> list[Verdict]:
        """The face on `first_track` is never put off. The others take turns until the monotonic `deadline`."""
        tracks = self._tracker.update(frame.image, frame.time_s)
        faces = {track.id: _Face(frame.image, track.landmarks) for track in tracks}
        return self._update(faces, self._take_probes(faces, first_track, deadline, frame.time_s), frame.time_s)

    def see_nothing(self, now: float) -> list[Verdict]:
        return self._update({}, {}, now)

    def verify(self, measured: MeasuredFace, person_id: str) -> Match:
        """How like this one person a face is."""
        probe = Probe(self.recogniser.profile, measured.face)
        return self.recogniser.verify(probe, measured.quality.flaw(TO_RECOGNISE), person_id)

    def _take_probes(
        self, faces: dict[int, _Face], first_track: int | None, deadline: float, now: float
    ) -> dict[int, MatchedProbe | Flaw]:
        def place_in_queue(track: int) -> tuple[bool, float, float]:
            return track != first_track, self._had_turn_at[track], -faces[track].landmarks.box.area

        self._had_turn_at = {track: self._had_turn_at.get(track, -math.inf) for track in faces}
        probes: dict[int, MatchedProbe | Flaw] = {}
        for track in sorted(self.visits.due(faces, now), key=place_in_queue):
            if probes.keys() - {first_track} and time.monotonic() > deadline:  # one other always gets its turn
                break
            probes[track] = self._probe(faces[track].measured)
            self._had_turn_at[track] = now
        return probes

    def _update(self, faces: dict[int, _Face], probes: dict[int, MatchedProbe | Flaw], now: float) -> list[Verdict]:
        verdicts = self.visits.update({track: face.landmarks for track, face in faces.items()}, probes, now)
        self.present = [
            TrackedFace(track, visit, face) for track, face in faces.items() if (visit := self.visits.of(track))
        ]
        return verdicts

    def _probe(self, measured: MeasuredFace) -> MatchedProbe | Flaw:
        if flaw := measured.quality.flaw(TO_RECOGNISE):
            return flaw
        probe = Probe(self.recogniser.profile, measured.face)
        is_clear = not probe.cover.is_possible
        is_good = is_clear and measured.quality.flaw(TO_ENROL) is None
        return MatchedProbe(self.recogniser.match(probe), probe.main_vector if is_clear else None, is_good)
