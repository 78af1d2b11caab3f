import threading
import time

import pytest

from edge.access.events import EventType
from edge.access.rules import Denial
from edge.events.announcements import Announcement
from edge.store.errors import Cause, StoreError
from tests.brokers import eventually
from tests.parts import recording
from tools.rig import logged


def types(state):
    return [event.event_type for event in logged(state)]


@pytest.mark.parametrize(
    ("objections", "expected"),
    [([None, None], None), ([Denial.EXPIRED], "expired"), ([None, Denial.TOO_LATE], "too_late")],
)
def test_a_grant_is_both_logged_and_done_or_neither(state, objections, expected):
    done = []
    with recording(state) as parts:
        granted = Announcement(parts.recorder.new(EventType.GRANTED), time.monotonic())
        assert parts.recorder.record_unless(granted, iter(objections).__next__, done.append).result() == expected
        parts.recorder.report(EventType.TAMPER)
    assert types(state) == (["tamper"] if expected else ["granted", "tamper"])
    assert len(done) == (expected is None) and state.events.last_seq == len(logged(state))


def test_while_nothing_can_be_written_alarms_outlast_other_events_and_the_loss_is_told(state, monkeypatch):
    def full(*_):
        raise StoreError("the disk is full", Cause.DISK_FULL)

    with recording(state) as parts, monkeypatch.context() as patch:
        patch.setattr(state.events, "append", full)
        parts.recorder.report(EventType.TAMPER)
        eventually(lambda: parts.recorder.failure)
        for _ in range(1100):
            parts.recorder.report(EventType.UNKNOWN)
        parts.recorder.flush()
    assert types(state) == ["tamper", "log_failed", *["unknown"] * 998, "log_restored", "events_dropped"]
    assert logged(state)[1].reason == "disk_full" and logged(state)[-1].detail.startswith("102 events")


def test_an_alarm_gets_out_although_a_write_never_returns(state):
    disk = threading.Event()
    with recording(state) as parts:
        parts.recorder.write(lambda: disk.wait(20))
        parts.recorder.report(EventType.FIRE)
        overdue = eventually(lambda: list(parts.announcements.take_overdue_alarms()), 10)
        disk.set()
    assert [alarm.event.id for alarm in overdue] == [event.id for event in logged(state)]
