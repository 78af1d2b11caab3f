"""What the daemon does with each frame, and with the lack of one."""

import json
import time
from collections.abc import Sequence

import cv2

from edge.access.challenge import PROMPT_TEXTS, Prompt
from edge.config.door import DEFAULT_REACH_M
from edge.config.settings import Config
from edge.daemon.live_view import LiveView, Scene
from edge.devices.camera import Frame
from edge.door.driver import DoorDriver
from edge.enrolment.at_camera import CameraEnrolment
from edge.events.transient import TransientMessages
from edge.events.verdicts import VerdictReporter
from edge.gallery.updater import GalleryUpdater
from edge.pipeline.face_pipeline import FacePipeline, TrackedFace
from edge.pipeline.nearest_face import NearestFace
from edge.recognition.visit import Verdict


class FrameHandler:
    """Takes a frame through the pipeline, and hands its faces to the door, the enrolment and the live view."""

    def __init__(
        self,
        config: Config,
        gallery: GalleryUpdater,
        pipeline: FacePipeline,
        verdicts: VerdictReporter,
        door: DoorDriver | None,
        enrolment: CameraEnrolment,
        view: LiveView,
        messages: TransientMessages,
    ) -> None:
        self._gallery, self._pipeline, self._verdicts = gallery, pipeline, verdicts
        self._door, self._enrolment, self._view, self._messages = door, enrolment, view, messages
        self._reach = NearestFace(config.door.reach_m if config.door else DEFAULT_REACH_M)
        self._sends_snapshots = config.home_assistant.snapshots
        self._now = 0.0  # on the frames' clock

    @property
    def sees_faces(self) -> bool:
        return bool(self._pipeline.present)

    def see(self, frame: Frame, taken_at: float, deadline: float) -> None:
        """Bystanders are recognised only until the `deadline`. That and `taken_at` are monotonic."""
        self._pipeline.use(self._gallery.recogniser)
        verdicts = self._pipeline.see(frame, self._door.track_at_door if self._door else None, deadline)
        near = self._act_on(verdicts, frame.time_s, taken_at)
        present = self._pipeline.present
        doubts = self._door.doubts_about(present) if self._door else {}
        self._view.show(Scene(time.monotonic(), frame.image, present, {face.track for face in near}, doubts))

    def see_nothing(self, now: float) -> None:
        self._act_on(self._pipeline.see_nothing(now), now, now)

    def finish(self) -> None:
        for verdict in self._pipeline.visits.end_all():
            self._verdicts.report(verdict, self._now)
        if self._door:
            self._door.finish(self._now)
        self._show(Prompt.NONE)

    def _act_on(self, verdicts: list[Verdict], now: float, taken_at: float) -> list[TrackedFace]:
        """Returns the faces that are within reach."""
        self._now = now
        present = self._pipeline.present
        for verdict in verdicts:
            self._verdicts.report(verdict, now)
        self._verdicts.check_lists(filter(None, (face.visit.verdict for face in present)), now)
        prompt = self._door.step(present, now, taken_at) if self._door else Prompt.NONE
        near = self._reach.within_reach(present)
        self._show(Prompt.LOOK_AHEAD if self._enrolment.offer(near, now) else prompt)
        if self._sends_snapshots:
            self._send_snapshots(present, verdicts)
        return near

    def _send_snapshots(self, faces: Sequence[TrackedFace], verdicts: list[Verdict]) -> None:
        for face in faces:
            if any(verdict.track == face.visit.number for verdict in verdicts):
                jpeg = cv2.imencode(".jpg", face.measured.face.image[..., ::-1])[1].tobytes()
                self._messages.post(self._messages.topic("snapshot"), jpeg)

    def _show(self, prompt: Prompt) -> None:
        if prompt is not self._view.prompt:
            self._view.prompt = prompt
            message = json.dumps({"prompt": prompt, "text": PROMPT_TEXTS[prompt]})
            self._messages.post(self._messages.topic("prompt"), message)
