"""An MQTT broker on loopback, and a subscriber: for the demo, and for tests where Mosquitto is absent."""

import asyncio
import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from amqtt.broker import Broker
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from edge.errors import LassogateError

LOOPBACK = "127.0.0.1"
_WAIT_S = 10


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def embedded_broker(port: int) -> Iterator[None]:
    for name in ("amqtt", "transitions", "asyncio"):  # they log an error for each client that tries MQTT 5
        logging.getLogger(name).setLevel(logging.CRITICAL)
    config = {
        "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    started, done = threading.Event(), threading.Event()

    async def serve() -> None:
        broker = Broker(config)
        await broker.start()
        started.set()
        await asyncio.to_thread(done.wait)
        with suppress(TimeoutError):
            await asyncio.wait_for(broker.shutdown(), 2)

    thread = threading.Thread(target=lambda: asyncio.run(serve()), name="broker", daemon=True)
    thread.start()
    try:
        if not started.wait(_WAIT_S):
            raise LassogateError(f"the embedded broker did not start on port {port}")
        yield
    finally:
        done.set()
        thread.join(_WAIT_S)


@contextmanager
def subscriber(port: int, topic: str, receive: Callable[[MQTTMessage], None]) -> Iterator[None]:
    subscribed = threading.Event()
    client = Client(CallbackAPIVersion.VERSION2)

    def on_connect(*_: Any) -> None:
        client.subscribe(topic, qos=1)

    client.on_connect = on_connect
    client.on_subscribe = lambda *_: subscribed.set()
    client.on_message = lambda _client, _data, message: receive(message)
    client.connect(LOOPBACK, port)
    client.loop_start()
    try:
        if not subscribed.wait(_WAIT_S):
            raise LassogateError(f"could not subscribe to {topic}")
        yield
    finally:
        client.disconnect()
        client.loop_stop()
