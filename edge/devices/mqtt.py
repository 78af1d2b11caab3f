"""One connection to an MQTT broker.

A connection is never resumed. paho would resend what it had queued, however old, so each attempt gets a
new client, and the event log decides what is still to be sent.
"""

import logging
import socket
import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

_KEEPALIVE_S = 15
_GOODBYE_WAIT_S = 2.0
_LARGEST_PACKET = 2**20

log = logging.getLogger(__name__)

Listener = Callable[[bytes, bool], None]  # takes a payload, and whether it was retained


def topic_of(device: str, name: str) -> str:
    return f"lassogate/{device}/{name}"


@dataclass(frozen=True, slots=True)
class Broker:
    host: str
    port: int
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None

    def authenticate(self, client: Client) -> None:
        if self.username:
            client.username_pw_set(self.username, self.password)
        if self.tls:
            client.tls_set_context(self.tls)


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
    """`notify` and the listeners run on the network thread, and must not block. Raises OSError if nothing answers."""

    def __init__(
        self,
        broker: Broker,
        device: str,
        version_5: bool,
        notify: Callable[[Notice], None],
        listeners: Mapping[str, Listener],
    ) -> None:
        self._availability, self._version_5, self._notify = topic_of(device, "availability"), version_5, notify
        self._listeners, self._answered = listeners, False
        client = self._client = Client(
            CallbackAPIVersion.VERSION2,
            client_id=f"lassogate-{device}",
            protocol=MQTTv5 if version_5 else MQTTv311,
            reconnect_on_failure=False,
        )
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_publish, client.on_socket_open = self._on_publish, send_without_delay
        client.will_set(self._availability, "offline", qos=1, retain=True)
        client.on_message, client.on_subscribe = self._on_message, self._on_subscribe
        client.suppress_exceptions = True  # else one would end the network thread, and leave it looking connected
        broker.authenticate(client)
        properties = packet_limit(_LARGEST_PACKET) if version_5 else None
        client.connect(broker.host, broker.port, _KEEPALIVE_S, properties=properties)
        client.loop_start()

    def publish(self, topic: str, payload: str | bytes, *, qos: int, retain: bool = False, expiry_s: int = 0) -> int:
        """Returns the message's id. With QoS 1, its Receipt means that the broker has answered."""
        properties = None
        if expiry_s and self._version_5:
            properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
            properties.MessageExpiryInterval = expiry_s
        return self._client.publish(topic, payload, qos, retain, properties).mid

    def close(self) -> None:
        if self._client.is_connected():  # a clean disconnect discards the will
            goodbye = self._client.publish(self._availability, "offline", qos=1, retain=True)
            if not goodbye.rc:
                goodbye.wait_for_publish(_GOODBYE_WAIT_S)
        self._client.disconnect()
        self._client.loop_stop()

    def _on_connect(self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _more: Any) -> None:
        self._answered = True
        if reason.is_failure:
            self._notify(Ended(f"it refused: {reason}", wrong_version=reason == "Unsupported protocol version"))
            return
        for topic in self._listeners:
            # QoS 0 and a clean session: the broker keeps nothing for us, and repeats nothing.
            options = SubscribeOptions(qos=0, retainAsPublished=True) if self._version_5 else None
            self._client.subscribe(topic, options=options)
        self._notify(Accepted())

    def _on_disconnect(self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _more: Any) -> None:
        # Some brokers answer a version that they do not know by hanging up.
        self._notify(Ended(f"the connection ended: {reason}", wrong_version=not self._answered))

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if listener := self._listeners.get(message.topic):
            listener(bytes(message.payload), bool(message.retain))

    def _on_subscribe(self, _client: Client, _data: Any, _id: int, reasons: list[ReasonCode], _more: Any) -> None:
        if any(reason.is_failure for reason in reasons):
            log.warning("the broker refuses one of the subscriptions %s; check its ACL", ", ".join(self._listeners))

    def _on_publish(self, _client: Client, _data: Any, message_id: int, reason: ReasonCode, _more: Any) -> None:
        self._notify(Receipt(message_id, str(reason) if reason.is_failure else None))


def packet_limit(size: int) -> Properties:
    """The broker drops what is larger, so it never takes up memory here."""
    properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    properties.MaximumPacketSize = size
    return properties


def send_without_delay(_client: Client, _data: Any, channel: Any) -> None:
    channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
