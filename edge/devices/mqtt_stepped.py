"""A connection to an MQTT 5 broker that its caller drives, step by step. Nothing is read ahead of the caller, so
a large roster never piles up in memory."""

import time
from collections.abc import Callable, Collection
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from edge.devices.mqtt import Broker, packet_limit, send_without_delay
from edge.errors import LassogateError

_KEEPALIVE_S = 60
_GREETING_WAIT_S, _ANSWER_WAIT_S = 5.0, 60.0
_STRAGGLER_WAIT_S = 0.1  # some brokers look retained messages up only after they have acknowledged
_IN_FLIGHT = 8
_LARGEST_PACKET = 2**21


class BrokerError(LassogateError):
    pass


class RefusedError(BrokerError):
    """The broker works, but does not permit this."""


class OldBrokerError(BrokerError):
    pass


class SteppedConnection:
    def __init__(self, broker: Broker, client_id: str) -> None:
        self._address = f"{broker.host}:{broker.port}"
        self._awaited: dict[int, str] = {}  # what each message id stands for
        self._inbox: dict[str, bytes] = {}  # the latest on each topic
        self._refusal: str | None = None
        client = self._client = Client(
            CallbackAPIVersion.VERSION2, client_id=client_id, protocol=MQTTv5, reconnect_on_failure=False
        )
        client.on_connect = lambda _client, _data, _flags, reason, _more: self._answered(0, reason)
        client.on_publish = lambda _client, _data, number, reason, _more: self._answered(number, reason)
        client.on_subscribe = lambda _client, _data, number, reasons, _more: self._answered(number, *reasons)
        client.on_unsubscribe = lambda _client, _data, number, _reasons, _more: self._answered(number)
        client.on_message, client.on_socket_open = self._on_message, send_without_delay
        broker.authenticate(client)
        try:
            client.connect(broker.host, broker.port, _KEEPALIVE_S, properties=packet_limit(_LARGEST_PACKET))
        except OSError as error:
            raise BrokerError(f"no connection to the broker {self._address} ({error})") from error
        self._awaited[0] = "the connection"
        if not self._until(lambda: not self._awaited, _GREETING_WAIT_S):
            self.close()
            raise OldBrokerError(f"the broker {self._address} does not answer MQTT 5")

    def publish(self, topic: str, payload: bytes, retain: bool = True) -> None:
        """It has arrived only once `settle` returns."""
        self.settle(_IN_FLIGHT)
        self._awaited[self._client.publish(topic, payload, 1, retain).mid] = f"writing to {topic}"

    def offer(self, topic: str, payload: bytes) -> None:
        """Retained, if the broker will have it."""
        self._client.publish(topic, payload, 0, retain=True)

    def settle(self, leaving: int = 0) -> None:
        if not self._until(lambda: len(self._awaited) <= leaving, _ANSWER_WAIT_S):
            raise BrokerError(f"the broker {self._address} has stopped answering")

    def listen(self, *topics: str) -> None:
        self._awaited[self._client.subscribe([(topic, 0) for topic in topics])[1] or 0] = f"reading {topics[0]}"
        self.settle()

    def heard(self, wait_s: float) -> dict[str, bytes]:
        self._until(lambda: bool(self._inbox), wait_s)
        inbox, self._inbox = self._inbox, {}
        return inbox

    def retained(self, topics: Collection[str]) -> dict[str, bytes]:
        """Of those that have one."""
        if topics:
            self.listen(*topics)
            self._until(lambda: all(topic in self._inbox for topic in topics), _STRAGGLER_WAIT_S)
            self._awaited[self._client.unsubscribe(list(topics))[1] or 0] = "unsubscribing"
            self.settle()
        return {topic: self._inbox.pop(topic) for topic in topics if topic in self._inbox}

    def close(self) -> None:
        self._client.disconnect()

    def _until(self, is_done: Callable[[], bool], wait_s: float) -> bool:
        give_up_at = time.monotonic() + wait_s
        while not is_done():
            left_s = give_up_at - time.monotonic()
            has_ended = self._client.loop(min(max(left_s, 0), 1))
            if self._refusal:
                refusal, self._refusal = self._refusal, None
                kind = OldBrokerError if "protocol version" in refusal else RefusedError
                raise kind(f"the broker {self._address} refuses {refusal}")
            if has_ended:
                raise BrokerError(f"the broker {self._address} hung up")
            if left_s <= 0:
                return is_done()
        return True

    def _answered(self, number: int, *reasons: ReasonCode) -> None:
        request = self._awaited.pop(number, "a request")
        for reason in reasons:
            if reason.is_failure:
                self._refusal = f"{request} ({reason})"

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        self._inbox[message.topic] = bytes(message.payload)
