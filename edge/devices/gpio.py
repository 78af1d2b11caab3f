"""A relay and switches on the Pi's pins, through gpiozero."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from edge.errors import LassogateError

_STEADY_READS = 3  # contacts bounce


class Relay:
    """At rest from the moment it is opened. Once closed, or after a kill, only a resistor can hold it there."""

    def __init__(self, pin: int, active_high: bool) -> None:
        with _opening(pin):
            from gpiozero import OutputDevice

            self._output = OutputDevice(pin, active_high=active_high, initial_value=False)
        self._released = False

    def set(self, released: bool) -> None:
        if released != self._released:
            self._output.value = self._released = released

    def close(self) -> None:
        try:
            self._output.off()
        finally:
            self._output.close()


class Switch:
    """Between the pin and ground. `read` is to be called at short, even intervals."""

    def __init__(self, pin: int, active_when_closed: bool) -> None:
        with _opening(pin):
            from gpiozero import InputDevice

            self._input = InputDevice(pin, pull_up=True)
        self._active_when_closed, self._contrary_reads = active_when_closed, 0
        self._is_active = self._level()

    def read(self) -> bool:
        self._contrary_reads = self._contrary_reads + 1 if self._level() != self._is_active else 0
        if self._contrary_reads == _STEADY_READS:
            self._is_active, self._contrary_reads = not self._is_active, 0
        return self._is_active

    def close(self) -> None:
        self._input.close()

    def _level(self) -> bool:
        return bool(self._input.is_active == self._active_when_closed)


@contextmanager
def _opening(pin: int) -> Iterator[None]:
    # Left to itself, gpiozero falls back to drivers that do not work on a Pi 5.
    os.environ.setdefault("GPIOZERO_PIN_FACTORY", "lgpio")
    try:
        yield
    except Exception as error:  # lgpio's errors have no narrower base
        raise LassogateError(
            f"cannot use GPIO {pin} ({error}); it needs apt's python3-gpiozero and python3-lgpio, the group gpio, "
            "and no other program on the pin"
        ) from error
