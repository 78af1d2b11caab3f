import os
import struct
from functools import partial

import evdev
import pytest
from evdev import ecodes
from evdev.eventio import EventIO

from edge.door.reader_watch import watch_reader
from tests.brokers import eventually
from tests.parts import recording, running
from tools.rig import logged


class Piped(EventIO):
    """evdev's own decoding, of a pipe that stands for the kernel's device."""

    def __init__(self, path):
        self.fd, self.path = os.open(path, os.O_RDWR | os.O_NONBLOCK), path

    def grab(self):
        pass

    def read(self):
        os.stat(self.path)  # noqa: PTH116  (raises once it is unplugged)
        return super().read()

    def close(self):
        os.close(self.fd)


def typed(keys, second=100):
    codes = [ecodes.ecodes[f"KEY_{key}"] for key in keys.split()]
    events = [event for code in codes for event in ((4, 4, 1), (1, code, 1), (1, code, 2), (1, code, 0), (0, 0, 0))]
    return b"".join(struct.pack("llHHi", second, 0, *event) for event in events)


@pytest.fixture
def presented(state, tmp_path, monkeypatch):
    monkeypatch.setattr(evdev, "InputDevice", Piped)

    class Presented(list):
        def present_card(self, number, _reader):
            self.append(number)

    numbers = Presented()
    with recording(state) as parts, running(partial(watch_reader, tmp_path / "reader", numbers, parts.recorder)):
        yield numbers


def test_a_reader_that_is_plugged_in_late_typed_on_and_pulled_out(presented, state, tmp_path):
    def await_log(*types):
        eventually(lambda: tuple(event.event_type for event in logged(state)) == types)

    await_log("reader_lost")
    os.mkfifo(tmp_path / "reader")
    await_log("reader_lost", "reader_restored")
    with (tmp_path / "reader").open("wb", buffering=0) as device:
        device.write(typed("0 0 LEFTSHIFT A 7 ENTER ENTER 9 ESC KP1 KP2 5 BACKSPACE KP3 KP4 KPENTER 6 6"))
        device.write(typed("1 1 1 1 ENTER", second=110))
        eventually(lambda: presented == ["00A7", "1234", "1111"])
        (tmp_path / "reader").unlink()
        device.write(typed("1"))
        await_log("reader_lost", "reader_restored", "reader_lost")
