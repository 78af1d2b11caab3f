"""What happens at a door, as frames, and the decisions that each scene earns."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge.access.events import Event, EventType
from edge.devices import kernel_clock
from edge.store.errors import StoreError
from tests.door.conftest import FPS, decisions, nobody
from tests.scenes import scene
from tools.liveness.prints import print_clip
from tools.puppet import pasted, room, turned
from tools.rig import DOOR, configured, daemon_of, logged, timed

CARD = '[door]\nfactors = "face+card"\ncard_window_s = 30\n'
GRANTED, NOT_LIVE = ("granted", "A", "movement"), ("denied", "A", "not_live")


def as_on_a_screen(frames):
    """To the network's stand-in."""
    return [cv2.add(frame, (0, 0, 70, 0)) for frame in frames]


def test_nothing_is_decided_without_a_door_table(member, at_door):
    assert at_door(member.moving(), settings="") == []


def test_a_moving_head_opens_once_for_each_attempt(member, at_door):
    assert at_door(member.moving(8)) == [GRANTED]
    assert at_door(member.moving() + nobody(3) + member.moving()) == [GRANTED, GRANTED]


def test_a_still_face_is_denied_once_with_the_cause_and_a_late_movement_still_counts(member, at_door, events_of):
    assert events_of(member.still(1))[-1].detail == "the head has not moved against its surroundings"
    assert at_door(member.still(3) + member.moving(), DOOR + "[liveness]\ntimeout_s = 1") == [NOT_LIVE, GRANTED]
    assert at_door(member.still(20), DOOR + "[liveness]\nmode = 'off'") == [("granted", "A", None)]


def test_a_flat_face_that_moves_before_a_still_room_is_not_live(member, at_door):
    frames = [pasted(room(), member.tiles[0], 228 + number % 5, 128, 1) for number in range(40)]
    assert at_door(frames) == [NOT_LIVE]


def test_a_solid_face_that_takes_its_surroundings_along_is_not_live(member, events_of):
    frames = [np.roll(frame, 4 * (number % 5), axis=1) for number, frame in enumerate(member.moving(4))]
    assert events_of(frames)[-1].detail == "what is around the head moves with it"


@pytest.mark.parametrize("trick", ["bent", "rod", "dome"])
def test_a_print_is_not_live_even_if_the_network_passes_it(member, at_door, engine, trick):
    photo = member.still()[0]
    outcome = at_door(print_clip(photo, *engine.landmarker.find(photo), 2, FPS, trick))
    assert NOT_LIVE in outcome and all(kind == "denied" for kind, *_ in outcome)


def test_a_clear_screen_is_a_denial_of_its_own_and_an_alarm(member, events_of):
    events = events_of(as_on_a_screen(member.moving(12)))
    assert [(event.event_type, event.name, event.reason) for event in events] == [
        ("identified", "A", None),
        ("denied", "A", "spoof"),
        ("spoof", "A", None),
    ]


def test_a_face_that_is_too_dim_for_the_network_is_no_alarm_and_doctor_says_why(member, at_door, lassogate):
    assert at_door(as_on_a_screen([frame // 3 for frame in member.moving(3)])) == [NOT_LIVE]
    lassogate("config", "set", f"camera.source={member.photo}")
    assert "because the face is too dim: 1" in lassogate("doctor").out


@pytest.mark.parametrize("swap", ["cut", "fade"])
def test_a_members_photo_cannot_borrow_a_strangers_movement(member, stranger, at_door, swap):
    frames, photo = stranger.moving(1.5), member.still(3)
    if swap == "fade":
        frames += [cv2.addWeighted(frames[-1], 1 - share, photo[0], share, 0) for share in np.linspace(0, 1, 12)]
    outcome = at_door(frames + photo)
    assert NOT_LIVE in outcome and all(kind == "denied" for kind, *_ in outcome)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("people set A --no-allow", "not_allowed"),
        ("people set A --suspend", "suspended"),
        ("people set A --watch banned", "watch_listed"),
        ("people set A --until 2020-01-01", "expired"),
        ("door lock-down", "locked_down"),
    ],
)
def test_the_rules_deny_a_live_member(member, at_door, lassogate, monkeypatch, change, reason):
    monkeypatch.setattr(kernel_clock, "is_synchronised", lambda: True)
    assert lassogate(*change.split()).status == 0
    assert at_door(member.moving() * 2) == [("denied", "A", reason)]


def test_access_by_hours_fails_shut_while_the_clock_is_in_doubt(member, at_door, lassogate, state, monkeypatch):
    lassogate("groups", "set", "all", "--hours", "daily 00:00-24:00")
    lassogate("people", "set", "A", "--no-allow", "--group", "all")
    live, shut = member.moving(), [("denied", "A", "clock_untrusted")]
    monkeypatch.setattr(kernel_clock, "is_synchronised", lambda: False)
    assert at_door(live) == shut
    assert at_door(live, DOOR + "[clock]\ntrust_unsynchronised = true") == [GRANTED]
    monkeypatch.setattr(kernel_clock, "is_synchronised", lambda: True)
    state.events.append(Event(id="e", time="2999-01-01T00:00:00.000Z", device="door", event_type=EventType.UNKNOWN))
    assert at_door(live) == at_door(live) == shut
    lassogate("door", "accept-clock")
    assert at_door(live) == [GRANTED]


def test_no_face_opens_while_the_log_cannot_be_written(member, state, engine, monkeypatch):
    def full(*_):
        raise StoreError("disk is full")

    state = configured(state.folder, DOOR)
    with daemon_of(state, engine) as daemon, monkeypatch.context() as patch:
        patch.setattr(state.events, "append", full)
        daemon.loop.replay(timed(member.moving(), FPS), paced=False)
    entries = [(event.event_type, event.reason) for event in logged(state)]
    assert entries == [
        ("identified", None),
        ("log_failed", "cannot_write"),
        ("denied", "log_failed"),
        ("log_restored", None),
    ]


def test_repeated_refusals_and_a_covered_camera_are_alarms(member, stranger, events_of):
    frames = (member.still(0.2) + [scene()] * 7) * 6 + [scene()] * 20 + stranger.still(0.4)
    types = [event.event_type for event in events_of(frames, fps=2)]
    assert [kind for kind in types if kind not in ("identified", "unknown", "denied")] == [
        *("repeated_refusals", "camera_covered", "camera_restored")
    ]


@pytest.fixture
def with_cards(member, lassogate, state, engine, orl):
    """Plays frames; a text among them is a card that is presented."""
    lassogate("enroll", "B", *orl[1][:5], "--allow")
    lassogate("cards", "add", "A", "00ab:12")
    lassogate("cards", "add", "B", "7777")

    def run(script, settings=CARD):
        before = state.events.last_seq
        with daemon_of(configured(state.folder, settings), engine) as daemon:

            def images():
                for item in script:
                    if isinstance(item, str):
                        daemon.door.driver.present_card(item, "usb")
                    else:
                        yield item

            daemon.loop.replay(timed(images(), FPS), paced=False)
        return decisions(logged(state, before))

    return run


def test_with_a_second_factor_it_takes_the_card_and_its_holders_live_face(member, stranger, with_cards):
    live = member.moving()
    assert with_cards(["00AB12", *live]) == with_cards([*live, "00AB12", *live[:3]]) == [GRANTED]
    assert with_cards(["00AB12", *live, *live, "00AB12", *live]) == [GRANTED, GRANTED]
    assert with_cards(live) == [("denied", "A", "no_card")]
    assert with_cards(["00AB12", *member.still(1)]) == [NOT_LIVE]
    assert with_cards(["00AB12", *stranger.moving()]) == [("denied", None, "face_mismatch")]
    assert set(with_cards(["7777", *live])) == {("denied", None, "face_mismatch"), ("denied", "A", "no_card")}
    assert ("denied", None, "unknown_card") in with_cards(["AB12", *live])


def test_a_movement_and_a_card_both_run_out(member, with_cards):
    live = member.moving()
    assert with_cards([*live, *member.still(7), "00AB12", *member.still(1)]) == [NOT_LIVE]
    assert with_cards([*live, *nobody(2), *member.still(1), "00AB12", *member.still(1)]) == [NOT_LIVE]
    late = with_cards(["00AB12", *nobody(1.2), *live], CARD.replace("30", "1"))
    assert late == [("denied", None, "no_face"), ("denied", "A", "no_card")]


def test_a_card_lets_in_a_holder_whom_a_search_of_a_huge_gallery_would_not_name(
    member, with_cards, engine, monkeypatch
):
    monkeypatch.setattr(engine.profile, "calibration", replace(engine.profile.calibration, people=1e-20))
    live = member.moving()
    assert with_cards(live * 3) == []
    assert with_cards(["00AB12", *live * 3]) == [GRANTED]
    assert with_cards(["7777", *live]) == [("denied", None, "face_mismatch")]


def test_guessing_is_rate_limited(member, with_cards):
    outcome = with_cards([*(f"{guess:04}" for guess in range(20)), "00AB12", *member.moving()])
    assert [reason for *_, reason in outcome] == ["unknown_card"] * 5 + ["too_many_attempts", "no_card"]


@pytest.mark.parametrize(("obedience", "expected"), [(1, [("granted", "A", "challenge")]), (-1, None), (0, None)])
def test_the_challenge(member, state, engine, obedience, expected):
    tile = member.tiles[0]
    face = engine.landmarker.find(tile, thorough=True)[0]
    poses = {step: pasted(room(), turned(tile, face, 10 * step), 228 + 2 * step, 128, 1) for step in range(-3, 4)}
    state = configured(state.folder, DOOR + "[liveness]\nmode = 'challenge'")

    def person():
        yield from member.moving(0.4)
        step = 0
        for number in range(180):
            goal = 3 * obedience * {"turn_left": 1, "turn_right": -1}.get(daemon.view.prompt, 0)
            step += int(np.sign(goal - step))
            yield poses[step] if obedience else member.moving(0.8)[number % 8]

    with daemon_of(state, engine) as daemon:
        daemon.loop.replay(timed(person(), FPS), paced=False)
    failed = [("denied", "A", "challenge_failed")] * 3 + [("denied", "A", "too_many_attempts")]
    assert decisions(logged(state)) == (expected or failed)
