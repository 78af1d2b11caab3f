"""Runs the door's relay and switches. Its thread waits for neither recognition, the disk nor the broker."""

import json
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import asdict, replace

from edge.access.door import Door, DoorState, Inputs
from edge.config.door import DoorConfig
from edge.devices.gpio import Relay, Switch
from edge.events.announcements import Announcement
from edge.events.recorder import Recorder
from edge.events.transient import TransientMessages

_POLL_S, _POLL_WITHOUT_PINS_S = 0.02, 0.25


class DoorControl:
    """The door's pins, which it takes at once and puts at rest. It is the output for the relay."""

    def __init__(self, config: DoorConfig, use_pins: bool, recorder: Recorder, messages: TransientMessages) -> None:
        self._recorder, self._messages = recorder, messages
        self._lock, self._wake = threading.Lock(), threading.Event()
        self._relay: Relay | None = None
        self._switches: dict[str, Switch] = {}
        with ExitStack() as pins:
            if use_pins and config.relay:
                self._relay = pins.enter_context(closing(Relay(config.relay.pin, config.relay.active_high)))
            switches = config.switches if use_pins else {}
            for name, switch in switches.items():
                self._switches[name] = pins.enter_context(closing(Switch(switch.pin, switch.active_when == "closed")))
            self._door = Door(config.pulse_s, config.held_open_s, self._inputs())
            self._pins = pins.pop_all()

    @property
    def is_pulsing(self) -> bool:
        with self._lock:
            state = self._door.state(time.monotonic())
        return bool(self._relay and state.released and not state.fire)

    def unlock(self, _granted: Announcement, /) -> None:
        with self._lock:
            self._door.admit(time.monotonic())
        self._wake.set()

    def lock_down(self, active: bool) -> None:
        with self._lock:
            self._door.lock_down(active)
        self._wake.set()

    def run(self, finished: threading.Event) -> None:
        """However this ends, it leaves the relay at rest."""
        last_state = None
        with self._pins:
            while not finished.is_set():
                self._wake.clear()
                inputs = self._inputs()
                with self._lock:
                    now = time.monotonic()
                    events = self._door.step(inputs, now)
                    state = self._door.state(now)
                if self._relay:
                    self._relay.set(state.released)
                if state != last_state:
                    self._publish(state)
                for event_type in events:
                    self._recorder.report(event_type)
                last_state = state
                self._wake.wait(_POLL_S if self._relay or self._switches else _POLL_WITHOUT_PINS_S)
        if last_state:
            self._publish(replace(last_state, released=False))

    def _publish(self, state: DoorState) -> None:
        self._messages.retain(self._messages.topic("door/state"), json.dumps(asdict(state)))

    def _inputs(self) -> Inputs:
        return Inputs(**{name: switch.read() for name, switch in self._switches.items()})
