"""Daemons as a site runs them: each a process of its own, with a network camera and Mosquitto on loopback."""

import getpass
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import cv2

from edge.devices.embedded_broker import LOOPBACK, free_port
from edge.site.state import State
from edge.vision.face import Image
from tools.benchmark.workshop import COMMAND, Workshop

FPS = 15


def seconds_until(condition: Callable[[], object], most_s: float = 300) -> float:
    started = time.monotonic()
    while not condition():
        if time.monotonic() - started > most_s:
            sys.exit("it never happened")
        time.sleep(0.01)
    return time.monotonic() - started


def answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def started(*command: object) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def daemon(state: State) -> AbstractContextManager[subprocess.Popen[bytes]]:
    return started(*COMMAND, "run", "--state", state.folder)


@contextmanager
def mosquitto(workshop: Workshop) -> Iterator[int]:
    program, port = (
        shutil.which("mosquitto", path="/usr/sbin:/usr/bin") or sys.exit("this needs Mosquitto"),
        free_port(),
    )
    settings = workshop.scratch / "mosquitto.conf"
    settings.write_text(f"user {getpass.getuser()}\nlistener {port} {LOOPBACK}\nallow_anonymous true\n")
    with started(program, "-c", settings):
        seconds_until(lambda: answers(port))
        yield port


@contextmanager
def camera(images: list[Image]) -> Iterator[str]:
    """Gives the URL at which they play forwards and backwards, without end."""
    jpegs = [cv2.imencode(".jpg", image[..., ::-1])[1].tobytes() for image in (*images, *images[::-1])]

    def send(viewer: socket.socket) -> None:
        with viewer, suppress(OSError):
            viewer.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=f\r\n\r\n")
            while True:
                time.sleep(1 / FPS - time.monotonic() % (1 / FPS))
                jpeg = jpegs[int(25 * time.monotonic()) % len(jpegs)]
                viewer.sendall(
                    b"--f\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
                )

    def accept() -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=send, args=listener.accept()[:1], daemon=True).start()

    with socket.create_server((LOOPBACK, 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
