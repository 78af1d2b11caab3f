"""Who is signed in, and who has guessed too often. Both are forgotten at a restart."""

import secrets
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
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
    """Attempts take turns on one thread: guesses in parallel must count too, and each thread that has worked out a
    hash keeps its memory."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "sign-in")
        self._failures: dict[str, Allowance] = {}
        self._all_failures = Allowance(_FROM_ALL, WINDOW_S)
        self._known: set[str] = set()  # guesses from elsewhere do not lock out whoever has signed in before

    def attempt(self, address: str, is_right: Callable[[], bool]) -> bool | None:
        """None if there have been too many."""
        return self._thread.submit(self._attempt, address, is_right).result()

    def _attempt(self, address: str, is_right: Callable[[], bool]) -> bool | None:
        now, own = time.monotonic(), self._failures.get(address) or Allowance(_FROM_ONE, WINDOW_S)
        if own.is_spent(now) or (address not in self._known and self._all_failures.is_spent(now)):
            return None
        self._failures.pop(address, None)
        if is_right():
            self._known.add(address)
            return True
        self._failures[address] = own
        for allowance in (own, self._all_failures):
            allowance.count(now)
        for oldest in list(self._failures)[:-_MOST_ADDRESSES]:
            del self._failures[oldest]
        return False
