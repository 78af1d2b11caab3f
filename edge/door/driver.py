"""Connects the pure doorkeeper to the running daemon."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress

from edge.access.cards import clean_card
from edge.access.challenge import Prompt
from edge.access.rules import Denial
from edge.door.cards import PresentedCard
from edge.door.decisions import Decision, Grant
from edge.door.doorkeeper import Doorkeeper
from edge.door.grants import Grants
from edge.errors import UsageError
from edge.pipeline.face_pipeline import TrackedFace
from edge.store.cards import Cards

_MOST_PRESENTED = 32


class DoorDriver:
    """Gives the doorkeeper the faces and cards, carries out its decisions, and tells it of grants that failed."""

    def __init__(self, doorkeeper: Doorkeeper, grants: Grants, cards: Cards) -> None:
        self._doorkeeper, self._grants, self._cards = doorkeeper, grants, cards
        self._presented: deque[tuple[str, str, float]] = deque(maxlen=_MOST_PRESENTED)
        self._under_way: deque[tuple[Grant, Future[Denial | None]]] = deque()

    def present_card(self, number: str, reader: str) -> None:
        """The one method that other threads may call."""
        self._presented.append((number, reader, time.monotonic()))

    @property
    def track_at_door(self) -> int | None:
        return self._doorkeeper.track_at_door

    def doubts_about(self, faces: Sequence[TrackedFace]) -> dict[int, str]:
        """By track, why each recognised face has not been found to be alive."""
        doubts = {face.track: self._doorkeeper.doubt_about(face.visit.person_id or "") for face in faces}
        return {track: doubt for track, doubt in doubts.items() if doubt}

    def step(self, faces: Sequence[TrackedFace], now: float, taken_at: float) -> Prompt:
        """`now` is on the frames' clock, and `taken_at` is the frame's monotonic time."""
        self._take_answers(now)
        self._carry_out(self._doorkeeper.step(faces, list(self._take_cards(now)), now), taken_at)
        return self._doorkeeper.prompt

    def finish(self, now: float) -> None:
        self._take_answers(now)
        self._carry_out(self._doorkeeper.finish(now), time.monotonic())

    def _take_cards(self, now: float) -> Iterator[PresentedCard]:
        while self._presented:
            number, reader, presented_at = self._presented.popleft()
            holder = None
            with suppress(UsageError):  # it is not even a number
                holder = self._cards.holder(clean_card(number))
            yield PresentedCard(holder, reader, now - (time.monotonic() - presented_at))

    def _take_answers(self, now: float) -> None:
        while self._under_way and self._under_way[0][1].done():
            grant, answer = self._under_way.popleft()
            if reason := answer.result():
                self._carry_out(self._doorkeeper.grant_failed(grant, reason, now), time.monotonic())

    def _carry_out(self, decisions: Sequence[Decision], taken_at: float) -> None:
        for decision in decisions:
            if isinstance(decision, Grant):
                self._under_way.append((decision, self._grants.grant(decision, taken_at)))
            else:
                self._grants.deny(decision)
