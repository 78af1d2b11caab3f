"""The answers to signed commands."""

import json
import time
from collections.abc import Callable, Mapping
from typing import Any

from edge.access.allowance import Allowance
from edge.access.commands import Reading, Role
from edge.access.events import EventType
from edge.access.signing import SIGNATURE_DIGITS, signed
from edge.events.recorder import Recorder
from edge.events.transient import TransientMessages

_REFUSALS_LOGGED_PER_MINUTE = 30  # or anybody on the broker could push the log's history out


class Replies:
    """Signs and sends replies, and logs refusals. Any thread may call it."""

    def __init__(
        self,
        keys: Mapping[Role, bytes],
        messages: TransientMessages,
        recorder: Recorder,
        count_refusal: Callable[[], None],
    ) -> None:
        self._keys, self._messages, self._recorder, self._count_refusal = keys, messages, recorder, count_refusal
        # Apart, so that a flood of unsigned messages hides no refusal of a signed one.
        self._refusals = {role: Allowance(_REFUSALS_LOGGED_PER_MINUTE, 60) for role in (*Role, None)}

    def confirm(self, reading: Reading, **fields: Any) -> None:
        self._send(reading, ok=True, **fields)

    def refuse(self, reading: Reading, reason: str, detail: str | None = None) -> None:
        self._count_refusal()
        is_logged = self._refusals[reading.role].take(time.monotonic())
        if is_logged:
            self._recorder.report(EventType.COMMAND_REFUSED, reason=reason, command_id=_id_of(reading))
        if is_logged or reading.role:
            self._send(reading, ok=False, reason=reason, detail=detail)

    def _send(self, reading: Reading, **fields: Any) -> None:
        topic = self._messages.topic("reply")
        body = json.dumps({"id": _id_of(reading), **fields}).encode()
        unsigned = b"0" * SIGNATURE_DIGITS + b" " + body
        self._messages.post(topic, signed(self._keys[reading.role], topic, body) if reading.role else unsigned)


def _id_of(reading: Reading) -> str | None:
    return reading.command.id if reading.command else None
