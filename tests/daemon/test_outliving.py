"""The fault suite's second half: the door outlives its camera, its disk and what is stored on it."""

import hashlib
import os
import signal
import sqlite3
import ssl
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from edge.access.events import Event, EventType, rfc3339
from edge.config.settings import ConsoleConfig
from edge.devices.embedded_broker import free_port
from edge.devices.live_feed import LiveFeed
from edge.gallery.engine import Engine
from edge.site.state import State
from tests.brokers import assert_documented, eventually
from tests.doors import PINS, pulses, replies, unlocks
from tests.scenes import portrait

COMMAND = [sys.executable, "-m", "edge"]


@contextmanager
def write_lock(path):
    """As any other program would take it."""
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


def flip_a_bit(database, table, column, row):
    damaged = bytearray(database.value(f"SELECT CAST({column} AS BLOB) FROM {table} WHERE rowid = ?", row))
    damaged[len(damaged) // 2] ^= 0x80
    kind = "TEXT" if column == "json" else "BLOB"
    database.run(f"UPDATE {table} SET {column} = CAST(? AS {kind}) WHERE rowid = ?", bytes(damaged), row)


def past_events(*types):
    time_now = rfc3339(datetime.now(UTC))
    return [
        Event(id=f"{number:036}", time=time_now, device="door", event_type=kind) for number, kind in enumerate(types)
    ]


def findings(lassogate, subject):
    return [line["text"] for line in lassogate("doctor", "--json").lines if line["subject"] == subject]


def test_without_a_camera_from_the_start_the_pins_and_commands_work_and_it_is_taken_up_later(site, pins, lassogate):
    site.configure(PINS)
    site.camera.mode = "down"
    with site.broker.start().listening() as heard, site.thread(heard) as errors:
        eventually(lambda: heard.types("alarm") == ["camera_lost"] and heard.on("status")[-1]["camera"] == "lost")
        pins(13).drive_low()
        assert lassogate("send", "unlock").status == 0
        eventually(lambda: "tamper" in heard.types("alarm") and pulses(pins(17)) == 1 and pins(17).state)
        site.camera.image, site.camera.mode = site.live, "sending"
        eventually(lambda: len(unlocks(heard)) == 2)
    assert not errors and site.logged("camera_restored")
    assert_documented(heard)


def test_a_camera_that_appears_while_the_models_load_is_a_camera(site, pins, lassogate, monkeypatch, tmp_path):
    site.configure(PINS)
    lassogate("config", "set", f"camera.source={tmp_path / 'video0'}")
    load = Engine.of
    monkeypatch.setattr(Engine, "of", lambda state: (tmp_path / "video0").symlink_to("/dev/null") or load(state))
    with site.broker.start().listening() as heard, site.thread(heard):
        assert lassogate("send", "unlock").status == 0
        eventually(lambda: pulses(pins(17)) == 1 and unlocks(heard))
    assert [event.replay for event in site.logged("granted")] == [False]


def test_a_camera_driver_that_hangs_for_good_ends_the_daemon(site, monkeypatch):
    site.camera.mode = "down"
    with site.broker.start().listening() as heard, site.thread(heard) as errors:
        monkeypatch.setattr(LiveFeed, "is_stuck", True)
        assert "hung" in str(eventually(lambda: errors)[0])


def test_nothing_waits_for_the_stores_write_lock(site, pins, lassogate):
    site.configure(PINS)
    with site.broker.start().listening() as heard, site.thread(heard):
        with write_lock(site.folder / "lassogate.db"):
            site.publish(site.command("remove", name="A"))
            site.camera.image = site.live
            eventually(lambda: unlocks(heard) and pulses(pins(17)) == 1)
            assert lassogate("send", "unlock").status == 0
            assert "not saved yet" in lassogate("door", "lock-down").err
            lassogate("send", "unlock").assert_one_line(1, "locked_down")
            assert findings(lassogate, "daemon")[0].startswith("version")
        eventually(lambda: State(site.folder).locked_down and site.logged("removed"))
    assert unlocks(heard) == [event.id for event in site.logged("granted")] and not site.logged("log_failed")


def test_while_the_log_is_locked_the_door_stays_shut_and_alarms_go_out_with_their_own_time(site, pins):
    site.configure(PINS)
    with site.broker.start().listening() as heard, site.thread(heard):
        with write_lock(site.folder / "events.db"):
            site.camera.image = site.live
            eventually(lambda: "log_failed" in heard.types("alarm"))
            pins(13).drive_low()
            eventually(lambda: "tamper" in heard.types("alarm"))
            time.sleep(3.5)
            site.publish(site.command("status"))
            assert eventually(lambda: replies(heard))[0]["status"]["fps"] > 0
            assert not unlocks(heard) and not pulses(pins(17))
            unlocked_at = rfc3339(datetime.now(UTC) - timedelta(seconds=3))
        eventually(lambda: unlocks(heard) and pulses(pins(17)))
    assert unlocks(heard) == [event.id for event in site.logged("granted")] and pulses(pins(17)) == 1
    assert site.logged("tamper")[0].time < unlocked_at and site.logged("log_failed")[0].reason == "locked"
    assert_documented(heard)


def test_no_unlock_waits_for_a_second_write(site, monkeypatch):
    monkeypatch.setattr("edge.store.event_log.EventLog.mark_delivered", lambda *_: time.sleep(3.5))
    with site.broker.start().listening() as heard, site.thread(heard):
        site.publish(site.command("unlock"))
        eventually(lambda: unlocks(heard), 3)


def test_a_damaged_event_is_reported_and_passed_over(site, state, lassogate):
    state.events.append(*past_events(EventType.UNKNOWN, EventType.TAMPER, EventType.FIRE))
    flip_a_bit(state.events.database, "events", "json", 2)
    with site.broker.start().listening() as heard, site.thread(heard):
        eventually(lambda: heard.types("log") == ["unknown", "fire", "data_damaged"])
        eventually(lambda: heard.types("alarm") == ["fire", "data_damaged"])
    assert "seq 2" in findings(lassogate, "log")[0]
    assert len(lassogate("events", "--json").lines) == 3


def test_with_a_log_that_is_no_database_it_runs_and_alarms(site, state, lassogate):
    state.close()
    (site.folder / "events.db").write_bytes(b"damaged" * 999)
    with site.broker.start().listening() as heard, site.thread(heard) as errors:
        assert eventually(lambda: heard.on("alarm"))[0]["reason"] == "damaged"
        lassogate("send", "unlock").assert_one_line(1, "log_failed")
    assert not errors and "not a database" in findings(lassogate, "log")[0]


def test_damaged_vectors_are_rebuilt_and_a_damaged_face_is_reported_by_person(site, state, lassogate, orl):
    for row in range(1, state.database.value("SELECT count(*) FROM vectors") + 1):
        flip_a_bit(state.database, "vectors", "sealed", row)
    flip_a_bit(state.database, "faces", "sealed", 1)
    site.camera.image, member = site.live, state.people.require("A")
    with site.broker.start().listening() as heard, site.thread(heard):
        eventually(lambda: unlocks(heard) and heard.on("alarm") and len(state.faces.cached(2, member.id)) == 2)
    assert [(alarm["event_type"], alarm["name"]) for alarm in heard.on("alarm")] == [("data_damaged", "A")]
    assert "faces of A cannot be read" in findings(lassogate, "faces")[0]
    assert lassogate("enroll", "A", orl[4][7]).status == 0
    assert not findings(lassogate, "faces")


def test_a_damaged_face_holds_up_no_rebuild(site, state, lassogate, orl):
    state.database.run("DELETE FROM vectors")
    flip_a_bit(state.database, "faces", "sealed", 1)
    site.camera.image = site.live
    with site.broker.start().listening() as heard, site.thread(heard):
        eventually(lambda: unlocks(heard))
        assert not findings(lassogate, "vectors")


def test_after_an_erasure_has_taken_the_fit_it_runs_and_names_nobody(site, state, lassogate, orl):
    site.configure('[[recognition.channels]]\nfeature = "pca"\ndim = 4')
    state.fits.replace_all({"pca/4": {"mean": np.ones(3, np.float32)}}, [state.admin().add_person("B").id])
    assert "lassogate fit" in state.admin("expiry").erase("B")[0]
    site.camera.image = portrait(orl[4][6])
    with site.broker.start().listening() as heard, site.thread(heard) as errors:
        assert lassogate("send", "unlock").status == 0
        eventually(lambda: site.logged("unknown") and heard.on("alarm"))
    assert not errors and "lassogate fit" in heard.on("alarm")[0]["detail"]
    assert "lassogate fit" in findings(lassogate, "models")[0]


@pytest.mark.parametrize("command", ["backup", "restore"])
def test_the_copy_that_a_killed_backup_or_restore_leaves_is_cleared_away(state, lassogate, tmp_path, command):
    state.database.set("ballast", os.urandom(30 * 2**20))
    assert lassogate("backup", tmp_path / "file", typed="a long passphrase\n").status == 0
    arguments = ["backup", tmp_path / "other"] if command == "backup" else ["restore", tmp_path / "file", "--replace"]
    with subprocess.Popen([*COMMAND, *arguments], stdin=subprocess.PIPE) as killed:
        killed.stdin.write(b"a long passphrase\n")
        killed.stdin.close()
        while not list(state.folder.glob("unfinished/**/*.db")):
            assert killed.poll() is None
        killed.send_signal(signal.SIGKILL)
    assert (state.folder / "unfinished").exists()
    lassogate("people", "list")
    assert not (state.folder / "unfinished").exists()


def test_six_changes_of_the_configuration_at_once_are_all_kept(state):
    changes = ["camera.fps=7", "camera.width=800", "camera.height=600", "camera.rotation=90", "camera.stall_s=9"]
    commands = [subprocess.Popen([*COMMAND, "config", "set", change]) for change in [*changes, "memory.limit_mb=999"]]
    assert [command.wait() for command in commands] == [0] * 6
    config = State(state.folder).config
    camera = config.camera
    assert (camera.fps, camera.width, camera.height, camera.rotation, camera.stall_s) == (7, 800, 600, 90, 9)
    assert config.memory.limit_mb == 999


def test_an_alarm_says_what_the_logs_limit_has_dropped_undelivered(site):
    site.configure("[log]\nmax_events = 1000")
    State(site.folder).events.append(*past_events(EventType.TAMPER, EventType.FIRE, *[EventType.DOOR_OPENED] * 1010))
    with site.broker.start().listening() as heard, site.thread(heard):
        eventually(lambda: heard.on("alarm") and State(site.folder).events.loss is None)
    assert set(heard.types("alarm")) == {"events_dropped"}
    assert "alarms among them: 1 fire, 1 tamper" in heard.on("alarm")[0]["detail"]
    assert_documented(heard)


def test_the_daemon_renews_the_consoles_certificate(site, lassogate, monkeypatch):
    def served():
        try:
            return hashlib.sha256(ssl.get_server_certificate(("127.0.0.1", port)).encode()).digest()
        except OSError:
            return None

    port = free_port()
    site.configure(f"[console]\nport = {port}")
    monkeypatch.setattr(ConsoleConfig, "uses_tls", True)  # as on the network, but on loopback
    monkeypatch.setattr("edge.web.host.resident_mb", lambda: 0)
    lassogate("console", "password", typed="correct horse\n")
    monkeypatch.setattr("edge.web.host._CERTIFICATE_INTERVAL_S", 0.1)
    with site.broker.start().listening() as heard, site.thread(heard, with_console=True):
        first = eventually(served)
        time.sleep(1.2)
        assert served() == first
        monkeypatch.setattr("edge.web.certificate._RENEWED_BEFORE", timedelta(days=9999))
        eventually(lambda: served() not in (first, None))
