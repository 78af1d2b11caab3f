"""The door: when its lock is released, and what its sensors have to report. Times are monotonic seconds."""

import math
from dataclasses import dataclass

from edge.access.events import EventType

_GRACE_S = 1.5  # a door can start to move just as its pulse ends


@dataclass(frozen=True, slots=True)
class Inputs:
    exit_button: bool = False
    contact: bool = False  # the door is open
    tamper: bool = False
    fire: bool = False


@dataclass(frozen=True, slots=True)
class DoorState:
    released: bool = False
    open: bool = False
    forced_open: bool = False
    held_open: bool = False
    tamper: bool = False
    fire: bool = False
    locked_down: bool = False


class Door:
    def __init__(self, pulse_s: float, held_open_s: float, at_start: Inputs) -> None:
        """A button that is pressed at the start is stuck or miswired, and a door that is open was not forced."""
        self._pulse_s, self._held_open_s = pulse_s, held_open_s
        self._inputs = Inputs(exit_button=at_start.exit_button, contact=at_start.contact)
        self._entry_until = self._exit_until = self._may_open_until = -math.inf
        self._open_since: float | None = None
        self._forced = self._held = self._locked_down = False

    def admit(self, now: float) -> None:
        if not self._locked_down:
            self._entry_until = now + self._pulse_s

    def lock_down(self, active: bool) -> None:
        """It stops entries only."""
        self._locked_down = active
        if active:
            self._entry_until = -math.inf

    def step(self, inputs: Inputs, now: float) -> list[EventType]:
        before, self._inputs = self._inputs, inputs
        events = []
        if inputs.fire != before.fire:
            events.append(EventType.FIRE if inputs.fire else EventType.FIRE_CLEARED)
        if inputs.tamper != before.tamper:
            events.append(EventType.TAMPER if inputs.tamper else EventType.TAMPER_CLEARED)
        if inputs.exit_button and not before.exit_button:
            self._exit_until = now + self._pulse_s
            events.append(EventType.EXIT_REQUESTED)
        if self._is_released(now):
            self._may_open_until = now + _GRACE_S
        return events + self._follow_contact(before.contact, now)

    def state(self, now: float) -> DoorState:
        inputs, released = self._inputs, self._is_released(now)
        return DoorState(
            released, inputs.contact, self._forced, self._held, inputs.tamper, inputs.fire, self._locked_down
        )

    def _is_released(self, now: float) -> bool:
        return self._inputs.fire or now < max(self._entry_until, self._exit_until)

    def _follow_contact(self, was_open: bool, now: float) -> list[EventType]:
        if not self._inputs.contact:
            self._open_since, self._forced, self._held = None, False, False
            if was_open:
                self._entry_until = -math.inf  # the rest of the pulse would be for whoever follows
            return [EventType.DOOR_CLOSED] if was_open else []
        if self._open_since is None or self._inputs.fire:
            self._open_since = now
        if not was_open:
            self._forced = now > self._may_open_until
            return [EventType.FORCED_OPEN if self._forced else EventType.DOOR_OPENED]
        if not self._held and now - self._open_since >= self._held_open_s:
            self._held = True
            return [EventType.HELD_OPEN]
        return []
