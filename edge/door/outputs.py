"""What a grant acts on."""

import json
import time
from typing import Protocol

from edge.access.signing import signed
from edge.events.announcements import Announcement
from edge.events.delivery import UNLOCK_LIFE_S


class Output(Protocol):
    """A way of releasing the lock."""

    def unlock(self, granted: Announcement, /) -> None:
        """Called on the recorder's thread, once the grant is in the log. It must not wait."""


class UnlockOrders:
    """The output for a door controller on the broker: a signed order that travels with its event."""

    def __init__(self, key: bytes, topic: str, pulse_s: float) -> None:
        self._key, self._topic, self._pulse_s = key, topic, pulse_s

    def unlock(self, granted: Announcement) -> None:
        life_left_s = granted.happened_at + UNLOCK_LIFE_S - time.monotonic()
        order = {"id": granted.event.id, "deadline": round(time.time() + life_left_s, 3), "pulse_s": self._pulse_s}
        granted.unlock = signed(self._key, self._topic, json.dumps(order).encode())
