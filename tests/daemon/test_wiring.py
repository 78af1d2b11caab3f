"""The daemon as its own process, heard through a real broker."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

from edge.lab.demo import film
from tests.brokers import assert_documented, eventually
from tests.scenes import NetworkCamera, portrait, scene
from tools.rig import logged

COMMAND = [sys.executable, "-m", "edge"]


def replay(source, broker, *more):
    return subprocess.run([*COMMAND, "run", "--source", source, "--broker", broker.url, *more], capture_output=True)


@contextmanager
def running(camera, broker, **environment):
    arguments = ["run", "--source", camera.url, "--broker", broker.url]
    with subprocess.Popen([*COMMAND, *arguments], env=os.environ | environment) as daemon:
        try:
            yield daemon
        finally:
            daemon.kill()


def test_members_a_stranger_and_a_watched_person_with_the_broker_first_down(lassogate, state, broker, orl, tmp_path):
    lassogate("enroll", "李明 a/b #", *orl[0][:5], "--allow")
    lassogate("enroll", "unknown", *orl[1][:5], "--watch", "banned")
    film([photos[5:8] for photos in orl[:3]], tmp_path / "frames")
    assert replay(tmp_path / "frames", broker, "--fps", "5").returncode == 0
    with broker.start().listening() as heard:
        done = replay(tmp_path / "frames", broker, "--fps", "5")
        heard.wait_for_sign_off()
    assert done.returncode == 0 and "李明" not in done.stderr.decode()
    visits = [
        ("identified", "李明 a/b #"),
        ("identified", "unknown"),
        ("watchlist", "unknown"),
        ("unknown", None),
    ]
    assert [(event["event_type"], event["name"]) for event in heard.on("event")] == visits
    assert [(event["event_type"], event["name"]) for event in heard.on("log")] == 2 * visits
    assert [event["seq"] for event in heard.on("log")] == list(range(1, 9))
    assert [(alarm["lists"], alarm["late"]) for alarm in heard.on("alarm")] == [
        (["banned"], True),
        (["banned"], False),
    ]
    assert all(event["replay"] for event in heard.on("log"))
    assert heard.on("status")[-1]["frames"] == len(list((tmp_path / "frames").iterdir()))
    assert_documented(heard)


def test_enrolment_changes_apply_while_it_runs_and_sigterm_ends_it(lassogate, state, broker, orl):
    with NetworkCamera() as camera, broker.start().listening() as heard, running(camera, broker) as daemon:

        def after(count):
            event = eventually(lambda: heard.on("event")[count:])[0]
            return event["event_type"], event["name"]

        def come_again():
            camera.image = scene()
            time.sleep(3.5)
            camera.image = portrait(orl[0][6])

        camera.image = portrait(orl[0][6])
        assert after(0) == ("unknown", None)
        lassogate("run", "--source", camera.url).assert_one_line(1, "is running on")
        lassogate("enroll", "A", *orl[0][:5])
        assert after(1) == ("identified", "A")
        lassogate("people", "rename", "A", "B")
        come_again()
        assert after(2) == ("identified", "B")
        lassogate("people", "remove", "B")
        come_again()
        assert after(3) == ("unknown", None)
        daemon.send_signal(signal.SIGTERM)
        assert daemon.wait(30) == 0
        heard.wait_for_sign_off()
    assert len(heard.on("log")) == 4 and not any(event["replay"] for event in heard.on("log"))


def test_a_frozen_or_lost_camera_raises_an_alarm_keeps_the_watchdog_fed_and_is_reopened(state, broker, orl):
    (state.folder / "config.toml").write_text('device = "door"\n[camera]\nstall_s = 2\nrotation = 90\n')
    systemd, address = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM), f"lassogate-test-{os.getpid()}"
    systemd.bind("\0" + address)
    systemd.setblocking(False)
    notices = []

    def drained():
        try:
            while True:
                notices.append(systemd.recv(99).decode())
        except BlockingIOError:
            return notices

    environment = {"NOTIFY_SOCKET": "@" + address, "WATCHDOG_USEC": "2000000"}
    with systemd, NetworkCamera() as camera, broker.start().listening() as heard:
        camera.image = np.rot90(scene())
        with running(camera, broker, **environment):
            eventually(lambda: "WATCHDOG=1" in drained())
            assert notices.index("READY=1") < notices.index("WATCHDOG=1")
            for count, mode in enumerate(["frozen", "down"], start=1):
                camera.mode = mode
                eventually(lambda count=count: heard.types("alarm") == ["camera_lost"] * count)
                eventually(lambda: heard.on("status")[-1]["camera"] == "lost")
                fed = len(drained())
                eventually(lambda fed=fed: len(drained()) > fed + 1)
                camera.mode = "sending"
                eventually(lambda count=count: heard.types("event").count("camera_restored") == count)
            camera.image = np.rot90(portrait(orl[0][0]))
            eventually(lambda: "unknown" in heard.types("event"))
        heard.wait_for_sign_off()  # the will, since it was killed
    assert_documented(heard)


def test_it_stops_rather_than_outgrow_its_memory_limit(lassogate, state, orl, monkeypatch):
    monkeypatch.setattr("edge.daemon.frame_loop.resident_mb", lambda: 600)
    outcome = lassogate("run", "--source", orl[0][0].parent)
    assert outcome.status == 1 and "holds 600 MB, but memory.limit_mb is 512" in outcome.err
    assert "memory_limit" in [event.event_type for event in logged(state)]


@pytest.mark.parametrize("learned_model", [True, False])
def test_the_demo(state, own_models, learned_model, lassogate, orl, monkeypatch):
    (own_models / "sample-faces").symlink_to(orl[0][0].parents[1])
    if not learned_model:
        monkeypatch.setattr("edge.vision.fetch.SFACE_FOLDER_URL", (own_models / "absent").as_uri())
        for path in own_models.glob("*sface*"):
            path.unlink()
    outcome = lassogate("demo", "--json")
    assert outcome.status == 0 and f"Profile: {'fused' if learned_model else 'classic'}" in outcome.err
    first, second, _, watched, last = re.findall(r"ORL subject \d+", outcome.err)
    assert [(event["event_type"], event["name"]) for event in outcome.lines] == [
        *(("identified", first), ("identified", second), ("unknown", None)),
        *(("identified", watched), ("watchlist", watched), ("identified", last)),
    ]


def test_one_grid_speaker_among_the_others(lassogate, state, broker, data):
    enrolled, *others = sorted((data / "clips" / "grid").glob("*/*"))
    assert lassogate("enroll", "speaker", enrolled).status == 0
    with broker.start().listening() as heard:
        for count, clip in enumerate([*others, data / "clips" / "backs-turned.mp4"], start=1):
            assert lassogate("run", "--source", clip, "--broker", broker.url).status == 0
            heard.wait_for_sign_off(count)
            if clip in others:
                assert heard.types("event")[count - 1 :] == [
                    "identified" if clip.parent == enrolled.parent else "unknown"
                ]
    assert not any(event["name"] for event in heard.on("log")[len(others) :])
