"""Real brokers on loopback, and what a subscriber hears from them."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import jsonschema
import pytest

from edge.devices.embedded_broker import LOOPBACK, embedded_broker, free_port, subscriber

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")


def require_tool(path, name):
    if not path:
        (pytest.fail if os.environ.get("LASSOGATE_REQUIRE_TOOLS") else pytest.skip)(f"needs {name}")


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Heard(list):
    def texts(self, topic):
        return [message.payload.decode() for message in self if message.topic == f"lassogate/door/{topic}"]

    def on(self, topic):
        return [json.loads(text) for text in self.texts(topic)]

    def types(self, topic):
        return [event["event_type"] for event in self.on(topic)]

    def wait_for_sign_off(self, times=1):
        eventually(lambda: self.texts("availability").count("offline") >= times)


def assert_documented(heard):
    for topic, name in [("event", "event"), ("alarm", "event"), ("log", "event"), ("status", "status")]:
        schema = json.loads((Path(__file__).parents[1] / "docs" / f"{name}.schema.json").read_text())
        for message in heard.on(topic):
            jsonschema.validate(message, schema)
            assert set(message) <= set(schema["properties"])


class _Broker:
    def __init__(self):
        self.port = free_port()
        self.url = f"mqtt://{LOOPBACK}:{self.port}"

    @contextmanager
    def listening(self, heard=None):
        heard = Heard() if heard is None else heard
        with subscriber(self.port, "#", heard.append):
            yield heard


class EmbeddedBroker(_Broker):
    def __init__(self):
        super().__init__()
        self._running = ExitStack()

    def start(self):
        self._running.enter_context(embedded_broker(self.port))
        return self

    def stop(self):
        self._running.close()


class Mosquitto(_Broker):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.process = folder, None
        folder.mkdir()

    def start(self, more=""):
        settings = f"user {getpass.getuser()}\nper_listener_settings true\nmax_queued_messages 10000\n"
        settings += f"listener {self.port} {LOOPBACK}\nallow_anonymous true\n{more}"
        (self.folder / "mosquitto.conf").write_text(settings)
        self.process = subprocess.Popen([MOSQUITTO, "-c", "mosquitto.conf"], cwd=self.folder, stderr=subprocess.DEVNULL)
        eventually(self._answers, 10)
        return self

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.port)) == 0
