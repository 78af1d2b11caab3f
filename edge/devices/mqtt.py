"""One connection to an MQTT broker.

A connection is never resumed. paho would resend what it had queued, however old, so each attempt gets a
new client, and the event log decides what is still to be sent.
"""

import socket
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

_KEEPALIVE_S = 15
_GOODBYE_WAIT_S = 2.0


@dataclass(frozen=True, slots=True)
class Broker:
    host: str
    port: int
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None


@dataclass(frozen=True, slots=True)
class Accepted:
    pass


@dataclass(frozen=True, slots=True)
class Ended:
    cause: str
    wrong_version: bool


@dataclass(frozen=True, slots=True)
class Receipt:
    message_id: int
    refusal: str | None  # only MQTT 5 reports one


Notice = Accepted | Ended | Receipt


class Connection:
    """`notify` is called on the network thread, and must not block. Raises OSError if nothing answers."""

    def __init__(self, broker: Broker, device: str, version_5: bool, notify: Callable[[Notice], None]) -> None:
        self._prefix, self._version_5, self._notify = f"lassogate/{device}/", version_5, notify
        self._answered = False
        client = self._client = Client(
            CallbackAPIVersion.VERSION2,
            client_id=f"lassogate-{device}",
            protocol=MQTTv5 if version_5 else MQTTv311,
            reconnect_on_failure=False,
        )
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_publish, client.on_socket_open = self._on_publish, _send_without_delay
        client.will_set(self._prefix + "availability", "offline", qos=1, retain=True)
        if broker.username:
            client.username_pw_set(broker.username, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls)
        client.connect(broker.host, broker.port, _KEEPALIVE_S)
        client.loop_start()

    def publish(self, topic: str, payload: str, *, qos: int, retain: bool = False, expiry_s: int = 0) -> int:
        """Returns the message's id. With QoS 1, its Receipt means that the broker has answered."""
        properties = None
        if expiry_s and self._version_5:
            properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
            properties.MessageExpiryInterval = expiry_s
        return self._client.publish(self._prefix + topic, payload, qos, retain, properties).mid

    def close(self) -> None:
        if self._client.is_connected():  # a clean disconnect discards the will
            goodbye = self._client.publish(self._prefix + "availability", "offline", qos=1, retain=True)
            if not goodbye.rc:
                goodbye.wait_for_publish(_GOODBYE_WAIT_S)
        self._client.disconnect()
        self._client.loop_stop()

    def _on_connect(self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _more: Any) -> None:
        self._answered = True
        wrong_version = reason == "Unsupported protocol version"
        self._notify(Ended(f"it refused: {reason}", wrong_version) if reason.is_failure else Accepted())

    def _on_disconnect(self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _more: Any) -> None:
        # Some brokers answer a version that they do not know by hanging up.
        self._notify(Ended(f"the connection ended: {reason}", wrong_version=not self._answered))

    def _on_publish(self, _client: Client, _data: Any, message_id: int, reason: ReasonCode, _more: Any) -> None:
        self._notify(Receipt(message_id, str(reason) if reason.is_failure else None))


def _send_without_delay(_client: Client, _data: Any, channel: Any) -> None:
    channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
