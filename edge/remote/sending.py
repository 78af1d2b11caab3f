"""Sending a signed command to a terminal, and waiting for its reply."""

import json
import queue
import time
import uuid
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edge.access.signing import signed, verified
from edge.devices.mqtt import Broker, topic_of
from edge.errors import LassogateError

LIFE_S = 10


def command_message(key: bytes, device: str, word: str, fields: dict[str, Any]) -> tuple[str, bytes]:
    """A new id, and the message."""
    body = {"command": word, "id": uuid.uuid4().hex, "deadline": int(time.time()) + LIFE_S, **fields}
    return str(body["id"]), signed(key, topic_of(device, "command"), json.dumps(body).encode())


def send_command(
    broker: Broker, key: bytes, device: str, word: str, fields: dict[str, Any], patience_s: float
) -> dict[str, Any]:
    command_id, message = command_message(key, device, word, fields)
    reply_topic = topic_of(device, "reply")
    heard: queue.SimpleQueue[bytes | LassogateError] = queue.SimpleQueue()
    client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)

    def on_connect(_client: Client, _data: Any, _flags: Any, reason: Any, _more: Any) -> None:
        if reason.is_failure:
            heard.put(LassogateError(f"the broker refused the connection: {reason}"))
        else:
            client.subscribe(reply_topic)

    def on_subscribe(*_: Any) -> None:
        client.publish(topic_of(device, "command"), message)

    client.on_connect, client.on_subscribe = on_connect, on_subscribe
    client.on_message = lambda _client, _data, received: heard.put(bytes(received.payload))
    broker.authenticate(client)
    try:
        client.connect(broker.host, broker.port)
    except OSError as error:
        raise LassogateError(f"no connection to the broker {broker.host}:{broker.port} ({error})") from error
    client.loop_start()
    failure = f"no reply from {device}; check that it runs, has [commands] keys, and that the broker's ACL allows this"
    until = time.monotonic() + patience_s
    try:
        while (left_s := until - time.monotonic()) > 0:
            try:
                news = heard.get(timeout=left_s)
            except queue.Empty:
                break
            if isinstance(news, LassogateError):
                raise news
            if body := verified(key, reply_topic, news):
                reply: dict[str, Any] = json.loads(body)
                if reply["id"] == command_id or reply.get("reason") == "malformed":
                    return reply
            elif b'"bad_signature"' in news:  # it is unsigned, and may be meant for another sender
                failure = f"{device} does not know this key"
        raise LassogateError(failure)
    finally:
        client.disconnect()
        client.loop_stop()
