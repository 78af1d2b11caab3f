"""Adds up the evidence that one person's face is alive. Pure: the clock is an argument."""

import math

from edge.vision.liveness import Handicap, Observation
from edge.vision.movement import Movement

_CLEARLY_PASSES, _PASSES, _CLEARLY_FAILS = 0.9, 0.6, 0.1  # the network's probability
_CLEAR_FAILURES_NEEDED = 5
_FOR_FAILING = -2  # points
_MOVEMENT_LASTS_S = 5.0


class _Balance:
    """Points that add up to no more than are needed, and to no less than the deepest debt."""

    def __init__(self, needed: int, deepest_debt: int) -> None:
        self._needed, self._deepest_debt = needed, deepest_debt
        self._points = 0.0

    @property
    def is_enough(self) -> bool:
        return self._points == self._needed

    @property
    def is_in_debt(self) -> bool:
        return self._points < 0

    def add(self, points: float) -> None:
        self._points = min(max(self._points + points, -self._deepest_debt), self._needed)

    def drop_credit(self) -> None:
        self._points = min(self._points, 0)


class LifeTally:
    """A balance for the network, and one for the head's movements.

    A failure costs more than a pass earns, and a break loses the credit but not the debt. So neither waiting nor trying
    again wears the tests down.
    """

    def __init__(self) -> None:
        self._looks = _Balance(needed=3, deepest_debt=30)
        self._movements = _Balance(needed=2, deepest_debt=10)
        self._moved_at = -math.inf
        self._clear_failures = 0  # in a row
        self._handicap: Handicap | None = None
        self.updated_at = -math.inf

    @property
    def is_live(self) -> bool:
        return self._looks.is_enough and self._movements.is_enough

    @property
    def is_spoof(self) -> bool:
        """Whether it is clearly a print or a screen."""
        return self._clear_failures >= _CLEAR_FAILURES_NEEDED

    @property
    def doubt(self) -> str:
        """What keeps it from being live, in words."""
        if self._looks.is_in_debt or (self._movements.is_enough and not self._looks.is_enough):
            return self._handicap or "the face looks like a picture"
        if self._movements.is_in_debt:
            return "what is around the head moves with it"
        return "the head has not moved against its surroundings"

    def add(self, observation: Observation, now: float) -> None:
        self._looks.add(_points_for(observation.live_probability))
        is_clear_failure = observation.live_probability <= _CLEARLY_FAILS and not observation.handicap
        self._clear_failures = self._clear_failures + 1 if is_clear_failure else 0
        if now - self._moved_at > _MOVEMENT_LASTS_S:
            self._movements.drop_credit()
        if observation.movement is not Movement.UNCLEAR:
            self._movements.add(1 if observation.movement is Movement.OWN else _FOR_FAILING)
            self._moved_at = now
        self._handicap = observation.handicap
        self.updated_at = now

    def drop_credit(self) -> None:
        self._looks.drop_credit()
        self._movements.drop_credit()
        self._clear_failures = 0


def _points_for(live_probability: float) -> float:
    if live_probability >= _CLEARLY_PASSES:
        return 1
    return 0.5 if live_probability >= _PASSES else _FOR_FAILING
