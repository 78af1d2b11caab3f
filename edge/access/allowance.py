"""A limit on how often something may happen."""

from collections import deque


class Allowance:
    """At most `count` times in any `window_s` seconds."""

    def __init__(self, count: int, window_s: float) -> None:
        self._count, self._window_s = count, window_s
        self._times: deque[float] = deque(maxlen=count)

    def is_spent(self, now: float) -> bool:
        return len(self._times) == self._count and now - self._times[0] < self._window_s

    def count(self, now: float) -> None:
        self._times.append(now)

    def take(self, now: float) -> bool:
        """False, and not counted, if none is left."""
        if self.is_spent(now):
            return False
        self.count(now)
        return True

    def give_back(self) -> None:
        if self._times:
            self._times.pop()
