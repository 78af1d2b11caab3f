"""The daemon: starts its parts in order, takes frames until its source ends or it is told to stop, and closes them."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from edge.config.broker import broker_from
from edge.daemon.frame_loop import FrameLoop
from edge.daemon.live_view import LiveView
from edge.daemon.terminal import Terminal
from edge.daemon.vitals import Vitals
from edge.devices.live_feed import LiveFeed
from edge.devices.systemd import SystemdNotifier
from edge.enrolment.at_camera import CameraEnrolment
from edge.events.worker import Worker
from edge.gallery.engine import Engine
from edge.gallery.loader import GalleryLoader
from edge.gallery.memory import load_kernel_lightly
from edge.gallery.updater import GalleryUpdater
from edge.pipeline.sources import is_live, open_source
from edge.remote.sharing.link import Link
from edge.site.state import State, claimed

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Overrides:
    source: str | None = None
    fps: float | None = None
    broker: str | None = None
    drive_outputs: bool = False


@dataclass(frozen=True, slots=True)
class Running:
    """What the console may use of the daemon."""

    view: LiveView
    enrolment: CameraEnrolment
    vitals: Callable[[], Vitals]


Companion = Callable[[Running, threading.Event], None]  # runs until the event is set


def run_daemon(state: State, overrides: Overrides, stop: threading.Event, console: Companion | None = None) -> None:
    config, supervisor = state.config, SystemdNotifier()
    url, source_name = overrides.broker or config.mqtt.url, overrides.source or config.camera.source
    broker, live = broker_from(config.mqtt, url) if url else None, is_live(source_name)
    with ExitStack() as cleanup:
        cleanup.enter_context(claimed(state.folder))
        supervisor.still_starting()
        terminal = Terminal(state, not live, live or overrides.drive_outputs, stop)
        cleanup.callback(terminal.close)
        engine = Engine.of(state)
        roster = GalleryLoader(state, engine.profile)
        roster.check_fit()
        source = open_source(source_name, config.camera, overrides.fps)
        if isinstance(source, LiveFeed):
            cleanup.callback(source.close)
        else:  # a recording can wait for everybody, and then gives the same events each time
            for face_ids in roster.vectors.missing():
                supervisor.still_starting()
                roster.vectors.rebuild(face_ids)
        load_kernel_lightly()
        watch = GalleryUpdater(roster, state.people)
        cleanup.callback(watch.close)
        if not watch.recogniser.is_calibrated:
            log.warning("these channels name nobody until `lassogate calibrate` has run")
        elif roster.has_outdated_calibration:
            log.warning("the site's calibration is for other channels, and is not applied; see `lassogate doctor`")
        loop = FrameLoop(state, engine, watch, terminal, supervisor, stop)
        terminal.start(broker, loop.enrolment)
        if broker:
            cleanup.callback(Worker("sharing", Link(state, broker, roster.budget).run, stop).close)
        if console:
            running = Running(terminal.view, loop.enrolment, terminal.vitals)
            cleanup.callback(Worker("console", partial(console, running), stop).close)
        for step in (loop.finish, supervisor.stopping, terminal.release_pins):  # taken last to first
            cleanup.callback(step)
        supervisor.ready()
        log.info("ready; %d people can be recognised", watch.people)
        if isinstance(source, LiveFeed):
            loop.watch(source, overrides.fps or config.camera.fps)
        else:
            loop.replay(source, paced=overrides.drive_outputs)
            terminal.let_pulse_end()
