"""The daemon and `import` as their users start them: latency, restart, memory and the use of cores."""

import compileall
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

import edge
from edge.devices.embedded_broker import LOOPBACK, embedded_broker, free_port, subscriber
from edge.devices.mqtt import Broker
from edge.enrolment.enrolment import Enrolment, Terms
from edge.files.listing import entries, files_below
from edge.site.state import State, create_state
from tools.benchmark.faces import clip, speaker_clips
from tools.benchmark.workshop import COMMAND, Workshop, best_of
from tools.rig import DOOR, ROOMY, daemon_of, logged, timed

_FPS = 15


def latency(workshop: Workshop) -> Iterator[str]:
    enrolled, visit = speaker_clips(workshop)
    state, port, images = workshop.state(999, ROOMY), free_port(), clip(visit)[:15]
    Enrolment(state, workshop.engine).enrol("Speaker", [enrolled], Terms(), lambda: None)
    arrivals: list[float] = []
    with (
        embedded_broker(port),
        subscriber(port, "lassogate/door/event", lambda _: arrivals.append(time.monotonic())),
        daemon_of(state, workshop.engine, Broker(LOOPBACK, port)) as daemon,
    ):
        empty, started = [np.zeros_like(images[0])] * 4 * _FPS, time.monotonic()
        daemon.loop.replay(timed([*empty, *images] * 5, _FPS), paced=True)
    firsts = started + (len(empty) + np.arange(5) * (len(empty) + len(images))) / _FPS
    worst_s = (np.array(arrivals) - firsts).max()
    yield f"at most {1e3 * worst_s:.0f} ms from a face's first frame, so during frame {int(worst_s * _FPS) + 1}"


def _visit(workshop: Workshop) -> Path:
    path = workshop.scratch / "visit.avi"
    if not path.exists():
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 25, (1280, 720))
        for source in [*speaker_clips(workshop), *files_below(workshop.data / "clips" / "grid" / "s1")]:
            for image in clip(source, 1280, 720):
                writer.write(image[..., ::-1])
        writer.release()
    return path


@contextmanager
def _running(workshop: Workshop, state: State, *more: str) -> Iterator[subprocess.Popen[str]]:
    """From the moment at which it is ready."""
    command = [*COMMAND, "run", "--state", str(state.folder), "--source", str(_visit(workshop)), *more]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
        assert daemon.stderr
        if not any("ready" in (line := text) for text in daemon.stderr):
            sys.exit(f"the daemon did not start: {line}")
        yield daemon


def restart(workshop: Workshop) -> Iterator[str]:
    state, _ = workshop.state(1000, DOOR), _visit(workshop)
    compileall.compile_dir(Path(edge.__file__).parent, quiet=1)  # as pip does on installing

    def to_ready() -> float:
        started = time.monotonic()
        with _running(workshop, state) as daemon:
            daemon.kill()
            return time.monotonic() - started

    def importing() -> float:
        started = time.monotonic()
        subprocess.run([sys.executable, "-c", "import numba, cv2"], check=True)
        return time.monotonic() - started

    ours, floor = best_of(7, to_ready, importing)
    yield f"{ours:.2f} s with 1,000 people; importing numba and OpenCV takes {floor:.2f} s ({ours / floor:.1f}x)"


def memory(workshop: Workshop) -> Iterator[str]:
    """With a door, a broker and 720p video. Somebody is enrolled while it runs."""
    port = free_port()
    for people in (1000, 50_000):
        state, peak_mb, started = workshop.state(people, DOOR), 0.0, time.monotonic()
        with (
            embedded_broker(port),
            _running(workshop, state, "--broker", f"mqtt://{LOOPBACK}:{port}", "--drive-outputs") as daemon,
        ):
            ready_s = time.monotonic() - started
            enrol = ["enroll", "Speaker", str(files_below(workshop.data / "clips" / "grid" / "s1")[0]), "--allow"]
            with subprocess.Popen([*COMMAND, *enrol, "--state", state.folder], stdout=subprocess.DEVNULL):
                while daemon.poll() is None:
                    if found := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{daemon.pid}/status").read_text()):
                        peak_mb = int(found[1]) / 1024
                    time.sleep(0.05)
        grants = sum(event.event_type == "granted" for event in logged(state))
        outcome = f"ready in {ready_s:.1f} s, {grants} granted, exit status {daemon.returncode}"
        yield f"{people:,} people: {peak_mb:.0f} MB at the peak; {outcome}"


def importing(workshop: Workshop) -> Iterator[str]:
    folder, state, photos = workshop.scratch / "to-import", workshop.scratch / "imported", 0
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for person in entries(workshop.data / "lfw-fit"):
        if photos < 1000:
            (folder / person.name).symlink_to(person)
            photos += len(entries(person))
    cores, seconds = sorted(os.sched_getaffinity(0)), []
    for allowed in (cores[:1], cores[:2]):
        shutil.rmtree(state, ignore_errors=True)
        create_state(state, "fused")
        started, pinned = time.monotonic(), ["taskset", "-c", ",".join(map(str, allowed))]
        subprocess.run([*pinned, *COMMAND, "import", folder, "--state", state], check=True, capture_output=True)
        seconds.append(time.monotonic() - started)
    one, two = seconds
    yield f"{photos:,} photos: {one:.0f} s on one core, {two:.0f} s on two ({one / two:.2f}x)"
