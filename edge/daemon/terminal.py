"""Everything that the daemon does apart from seeing: the log, the broker, the door and commands, wired together."""

import json
import logging
import threading
import time
from contextlib import ExitStack
from functools import partial

from edge.config.keys import Keys
from edge.daemon.checks import light_of
from edge.daemon.health import Health
from edge.daemon.housekeeping import Housekeeping
from edge.daemon.live_view import LiveView
from edge.daemon.vitals import Vitals, answer_if_asked
from edge.devices.home_assistant import discovery_message, discovery_topic
from edge.devices.mqtt import Broker
from edge.door.cards import WaitingCards
from edge.door.grants import Grants
from edge.door.reader_watch import watch_reader
from edge.enrolment.at_camera import CameraEnrolment
from edge.events.delivery import Delivery
from edge.events.reporter import Reporter
from edge.events.transient import TransientMessages
from edge.events.worker import JobQueue, Worker
from edge.remote.command_handler import Abilities, CommandHandler
from edge.remote.sharing.keys import CONDITION
from edge.site.clock import clock_condition
from edge.site.state import State

_PATIENCE_AFTER_REPLAY_S, _PATIENCE_ON_STOP_S = 5.0, 2.0
_LOCK_DOWN_POLL_S, _QUESTION_POLL_S, _LOG_RETRY_S = 0.2, 0.5, 2.0
_STATE_KEYS = {"contact": ("open", "forced_open", "held_open"), "tamper": ("tamper",), "fire": ("fire",)}

log = logging.getLogger(__name__)


class Terminal:
    def __init__(self, state: State, replay: bool, drive_outputs: bool, stop: threading.Event) -> None:
        """Takes the door's pins at once, so that the relay is at rest while the models load."""
        self._state, self._stop, self._keys = state, stop, Keys.load(state.config)
        self._errands, self._workers = JobQueue(), ExitStack()
        self._desk: CommandHandler | None = None
        self.reporter, self.outbox = Reporter(state, replay), TransientMessages(state.config.device)
        self.health, self.view = Health(state.config.memory.limit_mb), LiveView(state, self.reporter)
        self.entrance: Grants | None = None
        self.claims: WaitingCards | None = None
        if door := state.config.door:
            self.entrance = Grants(
                state, door, self.reporter, self.outbox, self._errands, self._keys.unlock, drive_outputs
            )
            self.claims = WaitingCards(state.cards, self.entrance, door.card_window_s)
            self._errands.every(_LOCK_DOWN_POLL_S, self.entrance.follow_lock_down)
        self._door_worker = Worker("door", self.entrance.control.run, stop) if self.entrance else None

    def start(self, broker: Broker | None, enrolment: CameraEnrolment) -> None:
        config = self._state.config
        claims = self.claims if config.door and config.door.needs_card else None
        if self._keys.commands:
            abilities = Abilities(self.entrance, claims, enrolment, self.status)
            desk = CommandHandler(
                self._state, self._keys.commands, abilities, self.reporter, self.outbox, self._errands
            )
            self._desk, self.outbox.listeners[self.outbox.topic("command")] = desk, desk.receive
        if config.home_assistant.discovery:
            self._offer_to_home_assistant()
        if broker:
            self.reporter.delivery = Delivery(self._state.events, broker, config.device, self.status, self.outbox)
        else:
            log.warning("no broker is set in [mqtt], so events stay in the log on this device")
        self._errands.every(_LOG_RETRY_S, self.reporter.retry)
        self._errands.every(_QUESTION_POLL_S, partial(answer_if_asked, self._state, self.vitals))
        self._workers.callback(Worker("errands", self._errands.run, self._stop).close)
        self._workers.callback(Worker("housekeeping", Housekeeping(self._state, bool(broker)).run, self._stop).close)
        if claims and config.door and config.door.reader:
            reading = partial(watch_reader, config.door.reader, claims, self.reporter)
            self._workers.callback(Worker("reader", reading, self._stop).close)
        elif claims and not config.commands.claim_key_file:
            log.warning("nobody can present a card until door.reader or commands.claim_key_file is set")

    def status(self) -> str:
        return self.health.to_json(
            backlog=self._state.events.backlog("log"),
            log="failed" if self.reporter.log_failed else "ok",
            clock=clock_condition(self._state),
            commands_refused=self._desk.refused if self._desk else 0,
            roster=self._state.database.setting(CONDITION),
        )

    def vitals(self) -> Vitals:
        image, delivery = self.view.image, self.reporter.delivery
        light = None if image is None else light_of(image)
        return Vitals(json.loads(self.status()), light, bool(delivery), delivery.complaint if delivery else None)

    def let_pulse_end(self) -> None:
        while self.entrance and self.entrance.control.is_pulsing and not self._stop.is_set():
            time.sleep(0.05)

    def close(self) -> None:
        """The relay comes first, and each step is taken even if another fails."""
        with ExitStack() as steps:
            steps.callback(self._finish_delivery)
            steps.callback(self.reporter.retry)
            steps.callback(self._workers.close)
            self.release_pins()

    def release_pins(self) -> None:
        worker, self._door_worker = self._door_worker, None
        if worker:
            worker.close()

    def _finish_delivery(self) -> None:
        if self.reporter.delivery and self._stop.is_set():
            self.reporter.delivery.finish(_PATIENCE_ON_STOP_S, longest_s=_PATIENCE_ON_STOP_S)
        elif self.reporter.delivery:
            self.reporter.delivery.finish(_PATIENCE_AFTER_REPLAY_S)

    def _offer_to_home_assistant(self) -> None:
        config, keys = self._state.config, []
        if config.door:
            keys = [
                "released",
                "locked_down",
                *(key for name in config.door.switches for key in _STATE_KEYS.get(name, ())),
            ]
        settings = config.home_assistant
        message = discovery_message(config.device, keys, settings.snapshots)
        self.outbox.retain(discovery_topic(settings.prefix, config.device), message)

        def on_status(status: bytes, retained: bool) -> None:
            if status == b"online" and not retained:
                self.outbox.repeat_retained()

        self.outbox.listeners[f"{settings.prefix}/status"] = on_status
