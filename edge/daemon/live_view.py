"""What the camera sees, and what the terminal makes of it. The frame loop only leaves a reference here; all the
work is done by whoever looks, so nobody who is slow to look can hold it up."""

import threading
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import cv2

from edge.access.challenge import PROMPT_TEXTS, Prompt
from edge.access.events import DECISIONS, FRESH_S, Event, EventType
from edge.access.rules import Denial
from edge.enrolment.sampling import FLAW_TEXTS, obstacle_to_enrolling
from edge.events.announcements import Announcements
from edge.pipeline.face_pipeline import TrackedFace
from edge.recognition.visit import Outcome
from edge.site.access_rules import AccessRules
from edge.store.people import People
from edge.vision.face import Image
from edge.vision.quality import TO_RECOGNISE, Flaw

_SHOWN_SIDE, _JPEG_QUALITY = 720, 70
_SHORTEST_INTERVAL_S, _STALE_S = 0.1, 2.0
_DECISION_SHOWN_S = 600.0
_REASONS: dict[str, str] = {
    **{str(flaw): text for flaw, text in FLAW_TEXTS.items()},
    Flaw.TOO_SMALL: "the face is too small; come closer",
    "no_match": "nobody enrolled is alike enough",
    "ambiguous": "too like more than one person",
    "uncalibrated": "these channels need `lassogate calibrate`",
    "not_allowed": "has no group, and no access at all hours",
    "spoof": "looks like a print or a screen",
    "clock_untrusted": "the terminal's clock is in doubt",
}


@dataclass(frozen=True, slots=True)
class Scene:
    """A frame, and what the frame loop has made of it."""

    time_s: float  # monotonic
    image: Image
    faces: Sequence[TrackedFace]
    within_reach: Collection[int]  # tracks
    doubts: Mapping[int, str]  # by track, why a face has not been found to be alive


@dataclass(frozen=True, slots=True)
class SeenFace:
    """A face as the console draws it."""

    box: tuple[float, ...]  # x, y, width and height, as shares of the picture
    name: str | None
    note: str
    is_accepted: bool


@dataclass(frozen=True, slots=True)
class Picture:
    """A frame for the console, with its faces."""

    jpeg: bytes
    faces: list[SeenFace]


class LiveView:
    """The latest frame and prompt, for the console and the kiosk."""

    def __init__(self, people: People, rules: AccessRules | None, announcements: Announcements) -> None:
        """A terminal without a door has no `rules`."""
        self._people, self._rules, self._announcements = people, rules, announcements
        self._latest: Scene | None = None
        self._lock = threading.Lock()
        self._picture = Picture(b"", [])
        self._made_at = 0.0
        self.prompt = Prompt.NONE

    def show(self, scene: Scene) -> None:
        self._latest = scene

    @property
    def image(self) -> Image | None:
        latest = self._latest
        return latest.image if latest and time.monotonic() - latest.time_s < _STALE_S else None

    def picture(self) -> Picture | None:
        """However many look, it is made at most ten times a second."""
        with self._lock:
            if self._latest is None or self.image is None:
                return None
            if time.monotonic() - self._made_at >= _SHORTEST_INTERVAL_S:
                scene = self._latest
                image = scene.image
                scale = min(_SHOWN_SIDE / max(image.shape), 1)
                small = cv2.cvtColor(cv2.resize(image, None, fx=scale, fy=scale), cv2.COLOR_RGB2BGR)
                jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
                faces = [self._described(face, scene) for face in scene.faces]
                self._picture, self._made_at = Picture(jpeg, faces), time.monotonic()
            return self._picture

    def for_visitor(self) -> dict[str, str]:
        """A kiosk tells nobody why they are refused, and at a door it names only those who may come in."""
        wanted = DECISIONS if self._rules else {EventType.IDENTIFIED, EventType.UNKNOWN}
        event = next((event for event in self._recent(FRESH_S) if event.event_type in wanted), None)
        mood, greeting = "none", ""
        if event and event.event_type is EventType.DENIED:
            mood, greeting = "refused", "Sorry, no entry"
        elif event:
            person = self._people.by_id(event.person_id or "")
            mood, greeting = "welcome", f"Welcome, {person.name}" if person and not person.watch_lists else "Welcome"
        return {"mood": mood, "greeting": greeting, "prompt": self.prompt, "text": PROMPT_TEXTS[self.prompt]}

    def _recent(self, within_s: float) -> list[Event]:
        """Newest first."""
        return [announcement.event for announcement in self._announcements.recent(within_s)]

    def _described(self, face: TrackedFace, scene: Scene) -> SeenFace:
        height, width = scene.image.shape[:2]
        box = tuple(value / side for value, side in zip(face.box, (width, height, width, height), strict=True))
        verdict = face.visit.verdict
        person = self._people.by_id(face.visit.person_id or "")
        if person is None:
            reason = face.measured.quality.flaw(TO_RECOGNISE) or (verdict.reason if verdict else None)
            note = _in_words(reason) if reason else "looking"
            if verdict and verdict.outcome is Outcome.UNKNOWN and (obstacle := obstacle_to_enrolling(face.measured)):
                note += f"; {obstacle}"
            return SeenFace(box, None, note, False)
        if not self._rules:
            return SeenFace(box, person.name, "on a watch list" if person.watch_lists else "", not person.watch_lists)
        decisions = (event for event in self._recent(_DECISION_SHOWN_S) if event.event_type in DECISIONS)
        decision = next((event for event in decisions if event.track == face.visit.number), None)
        if decision and decision.event_type is EventType.GRANTED:
            return SeenFace(box, person.name, "granted", True)
        reason = self._rules.denial_for(person) or (decision.reason if decision else None)
        if reason and reason != Denial.NOT_LIVE:
            note = _in_words(reason)
        elif face.track not in scene.within_reach:
            note = "too far from the door"
        elif self.prompt in (Prompt.NONE, Prompt.TURN_HEAD):
            note = scene.doubts.get(face.track, "has not stopped and faced the camera")
        else:
            note = PROMPT_TEXTS[self.prompt].lower()
        return SeenFace(box, person.name, note, False)


def _in_words(reason: str) -> str:
    return _REASONS.get(reason, reason.replace("_", " "))
