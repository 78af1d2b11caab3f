"""Checks a person's new samples against their own, and against everybody else's."""

from collections.abc import Callable, Sequence

import numpy as np

from edge.features.feature import Vector
from edge.recognition.hygiene import double_of, is_near_copy, misfits
from edge.recognition.profile import Profile

NEAR_COPY = "a near copy of a face that is enrolled already"
_OVERRIDE = "if it is right, repeat with --force"
_SPARE_ROWS = 1024


class Screening:
    """Holds the mean of each person's vectors in the main channel, and is told of every change."""

    def __init__(self, profile: Profile, name_of: Callable[[str], str]) -> None:
        self._limits, self._name_of = profile.limits, name_of
        self._channel = profile.main_channel
        self._rows: dict[str, int] = {}
        self._people: list[str] = []
        self._means = np.empty((0, profile.main_channel.dim), np.float32)  # spare rows follow the people's

    def mean_of(self, person: str) -> Vector | None:
        return self._means[self._rows[person]].copy() if person in self._rows else None

    def update(self, person: str, mean: Vector) -> None:
        row = self._rows.setdefault(person, len(self._people))
        if row == len(self._people):
            self._people.append(person)
        if row == len(self._means):
            self._means.resize((row + _SPARE_ROWS, self._means.shape[1]), refcheck=False)
        self._means[row] = mean

    def objections(self, person: str | None, own: Vector, new: Vector, force: bool = False) -> Sequence[str | None]:
        """For each new vector, why it must not join the person's `own`. `person` is None for a newcomer."""
        reasons: list[str | None] = [None] * len(new) if force else self._identity_objections(person, own, new)
        for row, vector in enumerate(new):
            if reasons[row] is None:
                if is_near_copy(vector, own):
                    reasons[row] = NEAR_COPY
                else:
                    own = np.vstack([own, vector])
        return reasons

    def _identity_objections(self, person: str | None, own: Vector, new: Vector) -> list[str | None]:
        reasons: list[str | None] = [None] * len(new)
        if self._limits is None:
            return reasons
        for row in misfits(self._channel, own, new, self._limits.surely_different):
            reasons[row] = f"the face is unlike this person's other photos; {_OVERRIDE}"
        doubles = {}
        for row, vector in enumerate(new):
            double = double_of(vector, self._means[: len(self._people)], self._limits)
            if double is not None and self._people[double] != person:
                doubles[row] = f"this face is enrolled as {self._name_of(self._people[double])!r}; {_OVERRIDE}"
        # If half of them are somebody else's face, the rest are too, only less clearly.
        for_all = next(iter(doubles.values())) if 2 * len(doubles) >= len(new) > 0 else None
        return [doubles.get(row) or reason or for_all for row, reason in enumerate(reasons)]
