"""Tells systemd that the daemon is ready, and still making progress. Outside systemd it does nothing."""

import contextlib
import math
import os
import socket
import time


class SystemdNotifier:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._feed_interval_s = float(os.environ.get("WATCHDOG_USEC", math.inf)) / 4e6
        self._fed_at = -math.inf

    def still_starting(self, seconds: int = 300) -> None:
        self._send(f"EXTEND_TIMEOUT_USEC={seconds * 10**6}")

    def ready(self) -> None:
        self._send("READY=1")

    def feed_watchdog(self) -> None:
        if time.monotonic() - self._fed_at > self._feed_interval_s:
            self._fed_at = time.monotonic()
            self._send("WATCHDOG=1")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _send(self, message: str) -> None:
        if self._address:
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)
