"""What the daemon sends to the broker, other than events. Any thread may call it."""

import threading
import time
from collections import deque

from edge.devices.mqtt import Connection, topic_of

_LIFE_S = 2.0
_MOST_WAITING = 200


class TransientMessages:
    """States and passing messages, which are kept in memory only."""

    def __init__(self, device: str, wake: threading.Event) -> None:
        """`wake` is set whenever there is something to send."""
        self.device, self.wake = device, wake
        self._states: dict[str, str] = {}
        self._sent: dict[str, str] = {}
        self._passing: deque[tuple[str, str | bytes, float]] = deque(maxlen=_MOST_WAITING)

    def topic(self, name: str) -> str:
        return topic_of(self.device, name)

    def retain(self, topic: str, payload: str) -> None:
        """The latest is sent, and again on each new connection."""
        self._states[topic] = payload
        self.wake.set()

    def post(self, topic: str, payload: str | bytes) -> None:
        """Sent now or never."""
        self._passing.append((topic, payload, time.monotonic()))
        self.wake.set()

    def repeat_retained(self) -> None:
        self._sent = {}
        self.wake.set()

    def send(self, connection: Connection) -> None:
        sent = self._sent
        for topic, state in self._states.copy().items():
            if sent.get(topic) != state:
                connection.publish(topic, state, qos=1, retain=True)
                sent[topic] = state
        while self._passing:
            topic, payload, posted_at = self._passing.popleft()
            if time.monotonic() - posted_at <= _LIFE_S:
                connection.publish(topic, payload, qos=0)
