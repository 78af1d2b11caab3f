"""Frames in, verdicts out: tracking, quality, recognition and visits, with no I/O."""

from edge.devices.camera import Frame
from edge.features.occlusion import View
from edge.recognition.probe import Probe
from edge.recognition.recogniser import Recogniser
from edge.recognition.visit import Look, Verdict
from edge.recognition.visits import Visits
from edge.vision.landmarker import Landmarker
from edge.vision.quality import TO_ENROL, TO_RECOGNISE, Flaw
from edge.vision.sighting import Sighting
from edge.vision.tracking import Tracker


class Lookout:
    def __init__(self, landmarker: Landmarker, recogniser: Recogniser) -> None:
        self._tracker, self._recogniser = Tracker(landmarker), recogniser
        self.visits = Visits(recogniser.calibration.within_visit)

    def use(self, recogniser: Recogniser) -> None:
        if recogniser is not self._recogniser:
            self._recogniser = recogniser
            self.visits.gallery_changed(recogniser.calibration.within_visit)

    def see(self, frame: Frame) -> list[Verdict]:
        tracks = {track.id: track.landmarks for track in self._tracker.update(frame.image, frame.time_s)}
        due = self.visits.due(tracks, frame.time_s)
        looks = {track: self._look_at(Sighting.of(frame.image, tracks[track])) for track in due}
        return self.visits.update(tracks, looks, frame.time_s)

    def _look_at(self, sighting: Sighting) -> Look | Flaw:
        if flaw := sighting.quality.flaw(TO_RECOGNISE):
            return flaw
        probe = Probe(self._recogniser.profile, sighting.face)
        is_clear = probe.cover.rest is View.WHOLE
        is_good = is_clear and sighting.quality.flaw(TO_ENROL) is None
        return Look(self._recogniser.match(probe), probe.main_vector if is_clear else None, is_good)
