import threading

import pytest

from tests.brokers import eventually
from tests.parts import recording
from tools.rig import logged


def test_a_part_that_fails_or_ends_is_started_again_with_one_alarm_that_holds_no_text_of_its_own(state, monkeypatch):
    monkeypatch.setattr("edge.daemon.supervisor._FIRST_PAUSE_S", 0.01)
    starts = []

    def part(finished):
        starts.append(1)
        if len(starts) < 4:
            raise KeyError("a secret")
        if len(starts) > 4:
            finished.wait()

    with recording(state) as parts, parts.supervisor.running({"gallery": part}):
        eventually(lambda: len(starts) == 5)
    first, second = logged(state)
    assert (first.event_type, first.reason, second.detail) == ("part_failed", "gallery", "it ended by itself")
    assert first.detail.startswith("KeyError in test_supervisor.py") and "secret" not in first.detail


def test_an_essential_part_ends_the_daemon_with_its_error(state):
    stop = threading.Event()
    with (
        recording(state, stop) as parts,
        pytest.raises(ZeroDivisionError),
        parts.supervisor.running({"pins": lambda _: 1 / 0}, essential=True),
    ):
        assert stop.wait(10)
    assert [event.reason for event in logged(state)] == ["pins"]
