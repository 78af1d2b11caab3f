"""A whole door on loopback, for tests that drive the daemon as its owner would."""

import json
import os
import subprocess
import sys
import threading
import time
import uuid
from contextlib import contextmanager
from functools import partial

from paho.mqtt.publish import single

from edge.access.signing import signed, verified
from edge.daemon.run import Overrides, run_daemon
from edge.site.state import State
from edge.web.host import host_console
from tests.brokers import eventually
from tests.scenes import alive, scene
from tools.rig import logged

KEYS = {name: (name * 9).encode() for name in ("admin", "claim", "unlock")}
COMMAND_TOPIC = "lassogate/door/command"
PINS = """pulse_s = 0.6
held_open_s = 1
relay = { pin = 17, active_high = false }
exit_button = { pin = 5, active_when = "closed" }
contact = { pin = 6, active_when = "closed" }
tamper = { pin = 13, active_when = "closed" }
fire = { pin = 19, active_when = "closed" }
"""


class Site:
    def __init__(self, folder, camera, broker, orl):
        self.folder, self.camera, self.broker = folder, camera, broker
        self.live = alive(orl[4][6])
        for name, key in KEYS.items():
            (folder / f"{name}.key").write_bytes(key + b"\n")
        self.configure()

    def configure(self, door="", factors="face"):
        (self.folder / "config.toml").write_text(
            f'device = "door"\n[camera]\nsource = "{self.camera.url}"\n[mqtt]\nurl = "{self.broker.url}"\n'
            '[commands]\nadmin_key_file = "admin.key"\nclaim_key_file = "claim.key"\n'
            f'[door]\nfactors = "{factors}"\nunlock_key_file = "unlock.key"\ncovered_s = 999\n{door}'
        )

    def logged(self, *types):
        return [event for event in logged(State(self.folder)) if not types or event.event_type in types]

    def come_again(self):
        self.camera.image = scene()
        time.sleep(3.2)
        self.camera.image = self.live

    def command(self, word, key="admin", **fields):
        body = {"command": word, "id": uuid.uuid4().hex, "deadline": time.time() + 50} | fields
        return signed(KEYS[key], COMMAND_TOPIC, json.dumps(body).encode())

    def publish(self, message, topic=COMMAND_TOPIC, **options):
        single(topic, message, hostname="127.0.0.1", port=self.broker.port, **options)

    @contextmanager
    def process(self, heard=None, **environment):
        """Ends in `kill -9`. With `heard`, it first waits until the daemon is online."""
        online = heard.texts("availability").count("online") if heard is not None else 0
        with subprocess.Popen(
            [sys.executable, "-m", "edge", "run", "--state", self.folder], env=os.environ | environment
        ) as daemon:
            try:
                if heard is not None:
                    eventually(lambda: heard.texts("availability").count("online") > online, 240)
                yield daemon
            finally:
                daemon.kill()

    @contextmanager
    def thread(self, heard, with_console=False, **overrides):
        """In this process, where the mock pins can be seen. Gives a list that gets any error."""
        stop, errors, online = threading.Event(), [], heard.texts("availability").count("online")

        def run():
            try:
                state = State(self.folder)
                run_daemon(state, Overrides(**overrides), stop, partial(host_console, state) if with_console else None)
            except Exception as error:  # noqa: BLE001
                errors.append(error)

        (thread := threading.Thread(target=run)).start()
        try:
            eventually(lambda: errors or heard.texts("availability").count("online") > online)
            yield errors
        finally:
            stop.set()
            thread.join()


def pulses(relay):
    """It is active low."""
    levels = [change.state for change in relay.states]
    return levels[levels.index(True) :].count(False) if True in levels else 0


def unlocks(heard):
    """The orders so far. Each must be signed, must have come before its deadline, and must not repeat."""
    orders = []
    for message in [message for message in heard if message.topic.endswith("/door/unlock")]:
        order = json.loads(verified(KEYS["unlock"], message.topic, message.payload))
        assert message.timestamp + time.time() - time.monotonic() < order["deadline"] and not message.retain
        orders.append(order["id"])
    assert len(set(orders)) == len(orders)
    return orders


def replies(heard):
    return [json.loads(text[65:]) for text in heard.texts("reply")]
