"""Who is signed in, and who has guessed too often. Both are forgotten at a restart."""

import secrets
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from edge.access.allowance import Allowance

LIFE_S = 12 * 3600
_MOST_SESSIONS, _MOST_ADDRESSES = 50, 1000
_FROM_ONE, _FROM_ALL, WINDOW_S = 5, 30, 300


@dataclass(slots=True)
class Session:
    password_hash: bytes  # it ends when the password changes
    began_at: float = field(default_factory=time.monotonic)
    csrf_token: str = field(default_factory=secrets.token_urlsafe)
    notice: Sequence[str] = ()
    enrolment: dict[str, object] | None = None  # how the latest at the camera ended


class Sessions:
    def __init__(self) -> None:
        self._sessions: dict[str, Session] = {}

    def begin(self, password_hash: bytes) -> str:
        self._sessions[token := secrets.token_urlsafe()] = Session(password_hash)
        for oldest in list(self._sessions)[:-_MOST_SESSIONS]:
            self.end(oldest)
        return token

    def find(self, token: str, password_hash: bytes | None) -> Session | None:
        session = self._sessions.get(token)
        is_good = session and session.password_hash == password_hash and time.monotonic() - session.began_at < LIFE_S
        return session if is_good else None

    def end(self, token: str) -> None:
        self._sessions.pop(token, None)


class Throttle:
    """Hold `lock` for a whole attempt: a hash takes memory, and guesses in parallel must count too."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._failures: dict[str, Allowance] = {}
        self._all_failures = Allowance(_FROM_ALL, WINDOW_S)
        self._known: set[str] = set()  # guesses from elsewhere do not lock out whoever has signed in before

    def allows(self, address: str) -> bool:
        now, own = time.monotonic(), self._failures.get(address)
        return not (own and own.is_spent(now)) and (address in self._known or not self._all_failures.is_spent(now))

    def failed(self, address: str) -> None:
        self._failures[address] = own = self._failures.pop(address, None) or Allowance(_FROM_ONE, WINDOW_S)
        for allowance in (own, self._all_failures):
            allowance.count(time.monotonic())
        for oldest in list(self._failures)[:-_MOST_ADDRESSES]:
            del self._failures[oldest]

    def succeeded(self, address: str) -> None:
        self._failures.pop(address, None)
        self._known.add(address)
