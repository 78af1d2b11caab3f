"""The one place where the daemon's parts are made and joined. Each is made after all that it uses."""

import json
import logging
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial

import msgspec

from edge.access.events import EventType
from edge.config.door import DoorConfig
from edge.config.keys import Keys
from edge.daemon.control_socket import Request, answer_requests
from edge.daemon.discovery import offer_to_home_assistant
from edge.daemon.frame_handler import FrameHandler
from edge.daemon.frame_loop import FrameLoop
from edge.daemon.health import Health
from edge.daemon.housekeeping import Housekeeping
from edge.daemon.live_view import LiveView
from edge.daemon.retention import Retention
from edge.daemon.supervisor import Part, Supervisor
from edge.daemon.vitals import Light, Vitals
from edge.devices.live_feed import LiveFeed
from edge.devices.mqtt import Broker, Listener
from edge.devices.systemd import SystemdNotifier
from edge.door.control import DoorControl
from edge.door.doorkeeper import Doorkeeper
from edge.door.driver import DoorDriver
from edge.door.grants import Grants
from edge.door.liveness_check import LivenessCheck
from edge.door.lock_down import LockDown
from edge.door.outputs import Output, UnlockOrders
from edge.door.reader_watch import watch_reader
from edge.enrolment.at_camera import CameraEnrolment
from edge.enrolment.enrolment import Enrolment
from edge.events.announcements import Announcements
from edge.events.delivery import Delivery
from edge.events.recorder import Recorder
from edge.events.streams import Stream
from edge.events.transient import TransientMessages
from edge.events.verdicts import VerdictReporter
from edge.gallery.engine import Engine
from edge.gallery.loader import GalleryLoader
from edge.gallery.memory import load_kernel_lightly
from edge.gallery.updater import GalleryUpdater
from edge.pipeline.face_pipeline import FacePipeline
from edge.recognition.channel import NotFittedError
from edge.remote.command_actions import CommandActions, DoorActions
from edge.remote.command_handler import CommandHandler
from edge.remote.replies import Replies
from edge.remote.sharing.link import Link
from edge.site.job_queue import JobQueue
from edge.site.state import State, claimed
from edge.store.command_ids import CommandIds
from edge.store.errors import StoreError
from edge.vision.liveness import LifeWatch

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Running:
    """What the console may use of the daemon."""

    view: LiveView
    enrolment: CameraEnrolment
    vitals: Callable[[], Vitals]


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What the daemon is connected to, besides its state folder."""

    feed: LiveFeed | None = None  # None if the frames will come from a recording
    broker: Broker | None = None
    drive_outputs: bool = False
    console: Callable[[Running, threading.Event], None] | None = None
    engine: Engine | None = None  # the models, if they are loaded already


@dataclass(frozen=True, slots=True)
class Door:
    """The parts of a terminal that has a door."""

    pins: DoorControl
    lock_down: LockDown
    grants: Grants
    driver: DoorDriver


@dataclass(frozen=True, slots=True)
class Daemon:
    """A daemon whose threads are running. Its owner turns the loop."""

    loop: FrameLoop
    view: LiveView
    door: Door | None


@dataclass(frozen=True, slots=True)
class _Events:
    """The parts through which everything else reports."""

    recorder: Recorder
    announcements: Announcements
    messages: TransientMessages


@contextmanager
def assembled(state: State, around: Surroundings, stop: threading.Event) -> Iterator[Daemon]:
    """Starts every part. They end in the opposite order, but for the relay, which is put at rest first."""
    config, keys, systemd = state.config, Keys.load(state.config), SystemdNotifier()
    with ExitStack() as started:
        started.enter_context(claimed(state.folder))
        systemd.still_starting()
        events = _events(state, replay=around.feed is None)
        recorder, messages = events.recorder, events.messages
        supervisor = Supervisor(recorder, stop)
        started.enter_context(supervisor.running({"log": recorder.run}, essential=True))

        # The pins come before the models, so that the relay is at rest and the exit button works while those load.
        pins, pins_thread = None, started.enter_context(ExitStack())
        if config.door:
            pins = DoorControl(config.door, around.drive_outputs, recorder, messages)
            pins_thread.enter_context(supervisor.running({"pins": pins.run}, essential=True))

        engine = around.engine or _engine(state, recorder)
        loader = _loader(state, engine, systemd, is_recording=around.feed is None)
        gallery = GalleryUpdater(loader, state.people)
        pipeline = FacePipeline(engine.landmarker, gallery.recogniser, config.camera.zone)
        door = None
        if config.door and pins:
            outputs = _outputs(config.door, keys, pins, messages) if around.drive_outputs else []
            door = _door(state, config.door, pins, outputs, pipeline, recorder)
        store_jobs = JobQueue()
        enrolment = CameraEnrolment(state, partial(Enrolment, state, engine), store_jobs)
        view = LiveView(state.people, state.rules if door else None, events.announcements)
        health = Health(config.memory.limit_mb, gallery, recorder, state.events, state.clock, state.database)
        verdicts = VerdictReporter(state, recorder, config.watch_lists.cool_down_s)
        driver = door.driver if door else None
        handler = FrameHandler(config, gallery, pipeline, verdicts, driver, enrolment, view, messages)
        loop = FrameLoop(config, handler, health, recorder, systemd, stop)

        parts: dict[str, Part] = {"gallery": gallery.run, "store": store_jobs.run}
        parts["housekeeping"] = _housekeeping(state, events, has_broker=around.broker is not None).run
        parts |= _door_parts(state, door, recorder) if door else {}
        listeners = offer_to_home_assistant(config, messages) if config.home_assistant.discovery else {}
        if keys.commands:
            commands = _commands(state, keys, events, door, enrolment, health, store_jobs)
            parts["commands"] = commands.run
            listeners[messages.topic("command")] = commands.receive
        delivery = None
        if around.broker:
            delivery = _delivery(state, around.broker, events, listeners, health)
            started.enter_context(supervisor.running({"delivery": delivery.run}))
            parts["sharing"] = Link(state, config.device, state.admin, around.broker, loader.budget).run
        else:
            log.warning("no broker is set in [mqtt], so events stay in the log on this device")
        vitals = partial(_vitals, health, view, recorder, delivery)
        parts["requests"] = partial(answer_requests, state.folder, _answers(vitals, door))
        if around.console:
            parts["console"] = partial(around.console, Running(view, enrolment, vitals))
        if around.feed:
            parts["camera"] = around.feed.run
        started.callback(recorder.flush)
        started.enter_context(supervisor.running(parts))
        started.callback(loop.finish)
        started.callback(systemd.stopping)
        started.callback(pins_thread.close)
        systemd.ready()
        log.info("ready; %d people can be recognised", gallery.people)
        yield Daemon(loop, view, door)


def _events(state: State, replay: bool) -> _Events:
    wake_delivery, last_seq = threading.Event(), 0
    with suppress(StoreError):  # the recorder reports a log that cannot be read
        last_seq = state.events.last_seq
    announcements = Announcements(last_seq, wake_delivery)
    recorder = Recorder(state.events, state.clock, announcements, state.config.device, replay)
    return _Events(recorder, announcements, TransientMessages(state.config.device, wake_delivery))


def _engine(state: State, recorder: Recorder) -> Engine:
    """An erasure can take away what `fit` has learned. That must not keep the rest of the terminal from running."""
    try:
        return Engine.of(state)
    except NotFittedError as error:
        log.error("nobody can be named: %s", error)
        recorder.report(EventType.PART_FAILED, reason="recognition", detail=str(error))
        return Engine.naming_nobody(state.config)


def _loader(state: State, engine: Engine, systemd: SystemdNotifier, is_recording: bool) -> GalleryLoader:
    loader = GalleryLoader(state, state.config, engine.profile)
    loader.check_fit()
    if is_recording:  # it can wait for everybody, and then gives the same events each time
        for face_ids in loader.vectors.missing():
            systemd.still_starting()
            loader.vectors.rebuild(face_ids)
    load_kernel_lightly()
    if not loader.is_calibrated:
        log.warning("these channels name nobody until `lassogate calibrate` has run")
    elif loader.has_outdated_calibration:
        log.warning("the site's calibration is for other channels, and is not applied; see `lassogate doctor`")
    return loader


def _outputs(config: DoorConfig, keys: Keys, pins: DoorControl, messages: TransientMessages) -> list[Output]:
    if keys.unlock:
        return [pins, UnlockOrders(keys.unlock, messages.topic("door/unlock"), config.pulse_s)]
    return [pins]


def _door(
    state: State,
    config: DoorConfig,
    pins: DoorControl,
    outputs: list[Output],
    pipeline: FacePipeline,
    recorder: Recorder,
) -> Door:
    lock_down = LockDown(state, recorder, pins.lock_down)
    grants = Grants(state.people, state.rules, lock_down, recorder, outputs)
    settings = state.config.liveness
    watch = LifeWatch() if state.config.checks_liveness else None
    liveness = LivenessCheck(settings, watch, pipeline.verify, random.SystemRandom())
    doorkeeper = Doorkeeper(config, liveness, grants.denial_for, pipeline.verify)
    return Door(pins, lock_down, grants, DoorDriver(doorkeeper, grants, state.cards))


def _door_parts(state: State, door: Door, recorder: Recorder) -> dict[str, Part]:
    parts: dict[str, Part] = {"lock_down": door.lock_down.run}
    config = state.config.door
    if config and config.needs_card:
        if config.reader:
            parts["reader"] = partial(watch_reader, config.reader, door.driver, recorder)
        elif not state.config.commands.claim_key_file:
            log.warning("nobody can present a card until door.reader or commands.claim_key_file is set")
    return parts


def _housekeeping(state: State, events: _Events, has_broker: bool) -> Housekeeping:
    retention = Retention(state.config, state, state.events, events.recorder, state.admin("expiry"), has_broker)
    return Housekeeping(state, state.events, state.clock, events.recorder, events.announcements, retention, has_broker)


def _commands(
    state: State,
    keys: Keys,
    events: _Events,
    door: Door | None,
    enrolment: CameraEnrolment,
    health: Health,
    store_jobs: JobQueue,
) -> CommandHandler:
    door_actions = None
    if door and state.config.door:
        door_actions = DoorActions(door.grants, door.lock_down, door.driver if state.config.door.needs_card else None)
    replies = Replies(keys.commands, events.messages, events.recorder, health.count_refused_command)
    actions = CommandActions(
        state.people, state.admin, door_actions, enrolment, health.status, events.recorder, replies, store_jobs
    )
    ids, topic = CommandIds(state.events.database), events.messages.topic("command")
    return CommandHandler(keys.commands, topic, ids, state.clock, events.recorder, actions, replies)


def _delivery(
    state: State, broker: Broker, events: _Events, listeners: dict[str, Listener], health: Health
) -> Delivery:
    history, alarms = (Stream(topic, state.events, events.recorder) for topic in ("log", "alarm"))
    return Delivery(broker, history, alarms, events.announcements, events.messages, listeners, health.status)


def _vitals(health: Health, view: LiveView, recorder: Recorder, delivery: Delivery | None) -> Vitals:
    image, failure = view.image, recorder.failure
    return Vitals(
        status=json.loads(health.status()),
        light=None if image is None else Light.of(image),
        log_failure=str(failure) if failure else None,
        has_broker=delivery is not None,
        broker_complaint=delivery.complaint if delivery else None,
    )


def _answers(vitals: Callable[[], Vitals], door: Door | None) -> dict[bytes, Callable[[], bytes]]:
    def lock_down() -> bytes:
        if door:
            door.lock_down.begin()
        return b"done"

    return {Request.VITALS: lambda: msgspec.json.encode(vitals()), Request.LOCK_DOWN: lock_down}
