import math
import random
from dataclasses import replace

import pytest

from edge.access.challenge import Challenge, Prompt
from edge.access.door import Door, Inputs

PULSE_S, HELD_S, GRACE_S = 3, 10, 1.5


@pytest.mark.parametrize("seed", range(100))
def test_whatever_happens_the_lock_is_released_only_for_a_reason_and_the_way_out_stays_free(seed):
    rng = random.Random(seed)
    inputs = Inputs(exit_button=rng.random() < 0.3, contact=rng.random() < 0.3)
    door, now, locked_down, held_alarms = Door(PULSE_S, HELD_S, inputs), 0.0, False, 0
    assert door.step(inputs, now) == [] and not door.state(now).released
    admitted = pressed = released = -math.inf
    calm_since = 0.0
    for _ in range(400):
        now, before = now + rng.choice([0.02, 0.5, 1.1, 4]), inputs
        action = rng.choice(["wait"] * 4 + ["admit", "lock_down", "exit_button", "contact", "tamper", "fire"])
        if action == "admit":
            door.admit(now)
            admitted = -math.inf if locked_down else now
        elif action == "lock_down":
            door.lock_down(locked_down := not locked_down)
            admitted = -math.inf if locked_down else admitted
        elif action != "wait":
            inputs = replace(inputs, **{action: not getattr(inputs, action)})
        pressed = now if inputs.exit_button > before.exit_button else pressed
        events, state = door.step(inputs, now), door.state(now)
        if inputs.fire or now < max(admitted, pressed) + PULSE_S:
            released = now
        admitted = -math.inf if inputs.contact < before.contact else admitted

        assert state.released == (inputs.fire or now < max(admitted, pressed) + PULSE_S)
        opened = inputs.contact > before.contact
        assert ("forced_open" in events) == (opened and now > released + GRACE_S)
        assert ("tamper" in events) == (inputs.tamper > before.tamper)
        calm_since = now if opened or inputs.fire or not inputs.contact else calm_since
        held_alarms = (held_alarms + events.count("held_open")) * inputs.contact
        assert held_alarms == state.held_open and (state.held_open or now - calm_since < HELD_S)
        assert "held_open" not in events or now - calm_since >= HELD_S


def taken(seed, head):
    """`head` gives the yaw for a prompt and a time."""
    challenge, now, asked = Challenge(random.Random(seed), 5, 0), 0.0, []
    while not (challenge.passed or challenge.failed):
        now += 0.1
        asked += [challenge.prompt] * (asked[-1:] != [challenge.prompt])
        challenge.follow(5 + head(challenge.prompt, now), now)
    return challenge.passed, tuple(asked)


def test_a_challenge_is_random_and_passed_by_doing_as_asked():
    yaws = {Prompt.TURN_LEFT: 25, Prompt.TURN_RIGHT: -25}
    results = {taken(seed, lambda prompt, _: yaws.get(prompt, 0)) for seed in range(100)}
    assert len(results) == 8 and all(passed for passed, _ in results)


@pytest.mark.parametrize("period_s", [1, 2, 4, 6, 8, math.inf])
def test_a_recording_of_a_head_that_shakes_rarely_passes(period_s):
    passes = [taken(seed, lambda _, now: 28 * math.sin(2 * math.pi * now / period_s))[0] for seed in range(400)]
    assert sum(passes) <= 400 / 8
