"""Head turns in an order, and at times, that a recording cannot know."""

from enum import StrEnum
from random import Random

_TURNS = 3
_PAUSE_S = (0.5, 1.5)
_STEP_S = 4.0  # to make a turn, or to come back from one
_AHEAD_DEGREES, _TURNED_DEGREES = 10, 20


class Prompt(StrEnum):
    NONE = "none"
    TURN_HEAD = "turn_head"
    LOOK_AHEAD = "look_ahead"
    TURN_LEFT = "turn_left"
    TURN_RIGHT = "turn_right"
    PRESENT_CARD = "present_card"


PROMPT_TEXTS = {
    Prompt.NONE: "",
    Prompt.TURN_HEAD: "Please move your head a little",
    Prompt.LOOK_AHEAD: "Please look at the camera",
    Prompt.TURN_LEFT: "Please turn your head to your left",
    Prompt.TURN_RIGHT: "Please turn your head to your right",
    Prompt.PRESENT_CARD: "Please present your card",
}


class Challenge:
    """Looking ahead is how the head stands at the start. Yaw is in degrees, towards the person's own left."""

    def __init__(self, chance: Random, yaw: float, now: float) -> None:
        self._chance, self._ahead, self._turns_left = chance, yaw, _TURNS
        self.passed = self.failed = False
        self.prompt, self._deadline = Prompt.LOOK_AHEAD, now + _STEP_S
        self._pause_until: float | None = None

    def follow(self, yaw: float, now: float) -> None:
        if self.passed or self.failed:
            return
        turn = yaw - self._ahead
        if now > self._deadline:
            self.failed = True
        elif self.prompt is not Prompt.LOOK_AHEAD:
            towards = turn if self.prompt is Prompt.TURN_LEFT else -turn
            self.failed = towards <= -_TURNED_DEGREES
            if towards >= _TURNED_DEGREES:
                self._turns_left -= 1
                self._ask(Prompt.LOOK_AHEAD, now)
        elif self._pause_until is None:
            if abs(turn) <= _AHEAD_DEGREES:
                self.passed = not self._turns_left
                self._pause_until = now + self._chance.uniform(*_PAUSE_S)
                self._deadline = self._pause_until + _STEP_S
        elif abs(turn) >= _TURNED_DEGREES:  # before it was asked for
            self.failed = True
        elif now >= self._pause_until:
            self._ask(self._chance.choice([Prompt.TURN_LEFT, Prompt.TURN_RIGHT]), now)

    def _ask(self, prompt: Prompt, now: float) -> None:
        self.prompt, self._deadline, self._pause_until = prompt, now + _STEP_S, None
