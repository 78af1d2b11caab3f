"""Enrolling whoever stands before the running daemon's camera."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from edge.enrolment.enrolment import Enrolment, Terms
from edge.enrolment.sampling import obstacle_to_enrolling
from edge.errors import LassogateError
from edge.pipeline.face_pipeline import TrackedFace
from edge.recognition.visit import Visit
from edge.site.job_queue import JobQueue
from edge.store.store import Store
from edge.vision.face import AlignedFace

_PATIENCE_S = 20.0
_FACES, _INTERVAL_S = 8, 0.3

Done = Callable[[int, str | None], None]  # the faces that were added, or else why none was


@dataclass(slots=True)
class _Request:
    """An enrolment that is gathering its faces."""

    name: str
    terms: Terms
    by: str
    done: Done
    until: float
    obstacle: str = "nobody came near the camera"
    hint: str | None = "come near the camera"
    visit: Visit | None = None
    faces: list[AlignedFace] = field(default_factory=list)
    due: float = 0.0


class CameraEnrolment:
    """Gathers faces from the frame loop for one request at a time, and has them stored on another thread."""

    def __init__(self, store: Store, enrolment_by: Callable[[str], Enrolment], store_jobs: JobQueue) -> None:
        self._store, self._enrolment_by, self._store_jobs = store, enrolment_by, store_jobs
        self._request: _Request | None = None
        self._busy = threading.Lock()

    @property
    def guidance(self) -> tuple[float, str] | None:
        """While faces are being taken: the share that it has, and what the person should do or mend."""
        if (request := self._request) is None:
            return None
        share = len(request.faces) / _FACES
        return share, request.hint or ("look at the camera" if share < 0.5 else "now move your head a little")

    def request(self, name: str, terms: Terms, by: str, done: Done) -> None:
        """From any thread."""
        self._store.check_owned()
        if not self._busy.acquire(blocking=False):
            raise LassogateError("another enrolment is under way")
        self._request = _Request(name, terms, by, done, time.monotonic() + _PATIENCE_S)

    def offer(self, near: Sequence[TrackedFace], now: float) -> bool:
        """From the frame loop, with the faces that are within reach. True while it wants more."""
        request = self._request
        if request is None:
            return False
        if len(near) > 1:
            request.faces = []
            request.obstacle = "more than one person was near the camera"
            request.hint = "only one person at a time"
        elif near and now >= request.due:
            self._take(request, near[0], now)
        if len(request.faces) < _FACES and time.monotonic() < request.until:
            return True
        self._request = None
        self._store_jobs.submit(partial(self._enrol, request))
        return False

    def _take(self, request: _Request, near: TrackedFace, now: float) -> None:
        if near.visit is not request.visit:
            request.visit = near.visit
            request.faces = []
            request.obstacle = "nobody stayed long enough"
        request.hint = obstacle_to_enrolling(near.measured)
        if request.hint:
            request.obstacle = request.hint
        else:
            request.faces.append(near.measured.face)
            request.due = now + _INTERVAL_S

    def _enrol(self, request: _Request) -> None:
        try:
            if len(request.faces) < _FACES:
                raise LassogateError(request.obstacle)
            added = self._enrolment_by(request.by).enrol_faces(request.name, request.faces, request.terms)
        except LassogateError as error:
            request.done(0, str(error))
        else:
            request.done(added, None)
        finally:
            self._store.database.drop_cache()
            self._busy.release()
