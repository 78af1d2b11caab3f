"""The daemon: takes frames until its source ends or it is told to stop."""

import logging
import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.access.events import Event, EventType
from edge.devices.camera import Frame
from edge.devices.live_feed import LiveFeed
from edge.devices.systemd import Supervisor
from edge.errors import LassogateError
from edge.service.broker_settings import broker_from
from edge.service.delivery import Delivery
from edge.service.engine import Engine
from edge.service.health import Health
from edge.service.lookout import Lookout
from edge.service.memory import release_start_up_pages, resident_mb
from edge.service.reporter import Reporter
from edge.service.roster import Roster
from edge.service.roster_watch import RosterWatch
from edge.service.sources import open_source
from edge.service.state import State
from edge.sparse.warm_up import warm_up

_ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_FRAME_WAIT_S = 0.2
_MEMORY_CHECK_S = 1.0
_PATIENCE_AFTER_REPLAY_S, _PATIENCE_ON_STOP_S = 5.0, 2.0

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Overrides:
    source: str | None = None
    fps: float | None = None
    broker: str | None = None


def run_daemon(state: State, overrides: Overrides, stop: threading.Event) -> None:
    config, supervisor = state.config, Supervisor()
    url = overrides.broker or config.mqtt.url
    broker = broker_from(config.mqtt, url) if url else None
    with ExitStack() as cleanup:
        cleanup.enter_context(state.claimed_by_daemon())
        supervisor.still_starting()
        engine = Engine.load(config)
        roster = Roster(state, engine.profile)
        roster.budget.cache_mb(state.faces.count())
        source = open_source(overrides.source or config.camera.source, config.camera, overrides.fps)
        if isinstance(source, LiveFeed):
            cleanup.callback(source.close)
        roster.refresh_vectors(supervisor.starting_through)
        release_start_up_pages()
        warm_up()
        release_start_up_pages()
        watch = RosterWatch(roster, state.people)
        cleanup.callback(watch.close)
        if not watch.recogniser.is_calibrated:
            log.warning("these channels name nobody until `lassogate calibrate` has run")
        daemon = _Daemon(state, engine, watch, supervisor, stop, replay=not isinstance(source, LiveFeed))
        if broker:
            daemon.delivery = Delivery(state.events, broker, config.device, daemon.status)
        else:
            log.warning("no broker is set in [mqtt], so events stay in the log on this device")
        cleanup.callback(daemon.finish)
        supervisor.ready()
        log.info("ready, with %d people enrolled", daemon.people)
        if isinstance(source, LiveFeed):
            daemon.watch(source, overrides.fps or config.camera.fps)
        else:
            daemon.replay(source)


class _Daemon:
    def __init__(
        self,
        state: State,
        engine: Engine,
        roster: RosterWatch,
        supervisor: Supervisor,
        stop: threading.Event,
        replay: bool,
    ) -> None:
        self._state, self._roster, self._supervisor, self._stop = state, roster, supervisor, stop
        self._lookout = Lookout(engine.landmarker, roster.recogniser)
        self._reporter = Reporter(state, replay, self._announce)
        self._health = Health(state.config.memory.limit_mb)
        self._memory_due = 0.0
        self.delivery: Delivery | None = None

    @property
    def people(self) -> int:
        gallery = self._roster.recogniser.gallery
        return len(gallery.people) if gallery else 0

    def status(self) -> str:
        return self._health.to_json(self.people, self._state.events.backlog("log"))

    def replay(self, frames: Iterable[Frame]) -> None:
        for frame in frames:
            if self._stop.is_set():
                return
            self._process(frame, time.monotonic())

    def watch(self, feed: LiveFeed, fps: float) -> None:
        camera = self._state.config.camera
        due = last_frame_at = time.monotonic()
        while not self._stop.wait(max(due - time.monotonic(), 0)):
            if frame := feed.take(_FRAME_WAIT_S):
                due = max(due + 1 / fps, time.monotonic())
                self._set_camera("ok", EventType.CAMERA_RESTORED)
                if camera.rotation:
                    turned = cv2.rotate(frame.image, _ROTATIONS[camera.rotation])
                    frame = replace(frame, image=np.asarray(turned, np.uint8))
                self._process(frame, frame.time_s)
                last_frame_at = frame.time_s
                continue
            self._reporter.verdicts(self._lookout.visits.update((), {}, time.monotonic()))
            if feed.fault or time.monotonic() - last_frame_at > camera.stall_s:
                self._set_camera("lost", EventType.CAMERA_LOST, "no_frames")

    def finish(self) -> None:
        self._supervisor.stopping()
        try:
            self._reporter.verdicts(self._lookout.visits.end_all())
        finally:
            if self.delivery and self._stop.is_set():
                self.delivery.finish(_PATIENCE_ON_STOP_S, longest_s=_PATIENCE_ON_STOP_S)
            elif self.delivery:
                self.delivery.finish(_PATIENCE_AFTER_REPLAY_S)

    def _process(self, frame: Frame, taken_at: float) -> None:
        self._lookout.use(self._roster.recogniser)
        self._reporter.verdicts(self._lookout.see(frame))
        self._health.frame_done(taken_at)
        self._supervisor.feed_watchdog()
        if taken_at >= self._memory_due:
            self._memory_due = taken_at + _MEMORY_CHECK_S
            self._keep_to_memory_limit()

    def _keep_to_memory_limit(self) -> None:
        used_mb, limit_mb = resident_mb(), self._state.config.memory.limit_mb
        if used_mb > limit_mb:
            self._reporter.condition(EventType.MEMORY_LIMIT, "limit_exceeded")
            raise LassogateError(
                f"the daemon holds {used_mb:.0f} MB, but memory.limit_mb is {limit_mb}; "
                "raise the limit, or use smaller frames"
            )

    def _set_camera(self, condition: str, event_type: EventType, reason: str | None = None) -> None:
        if self._health.camera != condition:
            self._health.camera = condition
            self._reporter.condition(event_type, reason)
            if self.delivery:
                self.delivery.refresh_status()

    def _announce(self, event: Event) -> None:
        if self.delivery:
            self.delivery.announce(event)
