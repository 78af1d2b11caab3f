"""What happens at a door, as frames, and the decisions that each scene earns."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge.access.events import DECISIONS, Event, EventType
from edge.devices import kernel_clock
from edge.devices.opencv_capture import VideoFile
from edge.store.errors import StoreError
from edge.vision.measured_face import off_centre
from edge.vision.photos import read_photo
from tests.scenes import portrait, scene
from tools import liveness
from tools.prints import print_clip
from tools.puppet import eyes_shut, turned
from tools.rig import DOOR, configured, daemon_of, logged, play, timed

FPS = 10
CARD = '[door]\nfactors = "face+card"\ncard_window_s = 30\n'
GRANTED, NOT_LIVE = ("granted", "A", "blink"), ("denied", "A", "not_live")


class Cast:
    """A is a member; the stranger is not enrolled."""

    def __init__(self, engine, orl):
        self._engine, self.photo, self.strangers_photo = engine, orl[4][6], orl[5][6]
        self.member, self.stranger = portrait(self.photo), portrait(self.strangers_photo)

    def face(self, image):
        return max(self._engine.landmarker.find(image), key=lambda face: face.box.area)

    def blink(self, image, face=None):
        return [*[image] * 4, *[eyes_shut(image, face or self.face(image))] * 2, *[image] * 4]


@pytest.fixture
def cast(lassogate, state, engine, orl):
    assert lassogate("enroll", "A", *orl[4][:5], "--allow").status == 0
    return Cast(engine, orl)


def decisions(events):
    return [
        (event.event_type, event.name, event.reason or event.cue) for event in events if event.event_type in DECISIONS
    ]


@pytest.fixture
def at_door(state, engine):
    return lambda images, settings=DOOR, fps=FPS: decisions(
        play(configured(state.folder, settings), engine, images, fps)
    )


def test_nothing_is_decided_without_a_door_table(cast, at_door):
    assert at_door(cast.blink(cast.member), settings="") == []


def test_a_blink_opens_once_for_each_stay(cast, at_door):
    blink = cast.blink(cast.member)
    assert at_door(blink * 5) == [GRANTED]
    assert at_door(blink + [scene()] * 30 + blink) == [GRANTED, GRANTED]


def test_a_still_face_is_denied_once_and_a_late_blink_still_counts(cast, at_door):
    assert at_door([cast.member] * 5) == [NOT_LIVE]
    assert at_door([cast.member] * 30 + cast.blink(cast.member), DOOR + "[liveness]\ntimeout_s = 1") == [
        NOT_LIVE,
        GRANTED,
    ]
    assert at_door([cast.member] * 5, DOOR + "[liveness]\nmode = 'off'") == [("granted", "A", None)]


def test_a_turn_of_the_head_opens_but_a_jump_between_two_poses_does_not(cast, at_door):
    poses = [turned(cast.member, cast.face(cast.member), degrees) for degrees in range(-20, 21, 5)]
    assert at_door(poses) == [("granted", "A", "parallax")]
    assert at_door(([poses[1]] * 3 + [poses[-2]] * 3) * 2) == [NOT_LIVE]


@pytest.mark.parametrize("fps", [5, 25])
@pytest.mark.parametrize("seed", range(3))
def test_a_print_is_not_live(cast, at_door, seed, fps):
    clip = print_clip(cast.member, cast.face(cast.member), seed, fps, seconds=2, waving=seed == 2)
    outcome = at_door(clip, fps=fps)
    assert NOT_LIVE in outcome and all(kind == "denied" for kind, *_ in outcome)


@pytest.mark.parametrize("swap", ["cut", "fade", "eyes"])
def test_a_members_photo_cannot_borrow_a_strangers_blink(cast, at_door, swap):
    blink = cast.blink(cast.stranger)
    frames = {
        "cut": blink[:7],
        "fade": blink[:7] + [cv2.addWeighted(cast.stranger, 1 - t, cast.member, t, 0) for t in np.linspace(0, 1, 12)],
        "eyes": [cast.member] * 5 + [blink[4]],
    }[swap]
    outcome = at_door(frames + [cast.member] * 25)
    assert NOT_LIVE in outcome and all(kind == "denied" for kind, *_ in outcome)


def test_only_the_person_at_the_door_counts(cast, at_door):
    behind = scene((cast.photo, 420, 60, 1.3))
    both = scene((cast.photo, 420, 60, 1.3), (cast.strangers_photo, 100, 128, 2.2))
    blinking = cast.blink(both, cast.face(behind))
    assert at_door(blinking * 3) == [("denied", None, "not_recognised")]
    assert GRANTED not in at_door(blinking + cast.blink(behind))  # the stranger has only looked away
    assert at_door(cast.blink(behind)) == [GRANTED]
    assert at_door(cast.blink(behind), DOOR + "reach_m = 0.5") == []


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
def test_the_rules_deny_a_live_member(cast, at_door, lassogate, monkeypatch, change, reason):
    monkeypatch.setattr(kernel_clock, "is_synchronised", lambda: True)
    assert lassogate(*change.split()).status == 0
    assert at_door(cast.blink(cast.member) * 2) == [("denied", "A", reason)]


def test_access_by_hours_fails_shut_while_the_clock_is_in_doubt(cast, at_door, lassogate, state, monkeypatch):
    lassogate("groups", "set", "all", "--hours", "daily 00:00-24:00")
    lassogate("people", "set", "A", "--no-allow", "--group", "all")
    blink, shut = cast.blink(cast.member), [("denied", "A", "clock_untrusted")]
    monkeypatch.setattr(kernel_clock, "is_synchronised", lambda: False)
    assert at_door(blink) == shut
    assert at_door(blink, DOOR + "[clock]\ntrust_unsynchronised = true") == [GRANTED]
    monkeypatch.setattr(kernel_clock, "is_synchronised", lambda: True)
    state.events.append(Event(id="e", time="2999-01-01T00:00:00.000Z", device="door", event_type=EventType.UNKNOWN))
    assert at_door(blink) == at_door(blink) == shut
    lassogate("door", "accept-clock")
    assert at_door(blink) == [GRANTED]


def test_no_face_opens_while_the_log_cannot_be_written(cast, state, engine, monkeypatch):
    def full(*_):
        raise StoreError("disk is full")

    state = configured(state.folder, DOOR)
    with daemon_of(state, engine) as daemon, monkeypatch.context() as patch:
        patch.setattr(state.events, "append", full)
        daemon.loop.replay(timed(cast.blink(cast.member), FPS), paced=False)
    entries = [(event.event_type, event.reason) for event in logged(state)]
    assert entries == [
        ("identified", None),
        ("log_failed", "cannot_write"),
        ("denied", "log_failed"),
        ("log_restored", None),
    ]


def test_repeated_refusals_and_a_covered_camera_are_alarms(cast, state, engine):
    frames = ([cast.member] * 2 + [scene()] * 7) * 6 + [scene()] * 20 + [cast.stranger] * 4
    types = [event.event_type for event in play(configured(state.folder, DOOR), engine, frames, 2)]
    assert [kind for kind in types if kind not in ("identified", "unknown", "denied")] == [
        *("repeated_refusals", "camera_covered", "camera_restored")
    ]


@pytest.fixture
def with_cards(cast, lassogate, state, engine, orl):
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


def test_with_a_second_factor_it_takes_the_card_and_its_holders_live_face(cast, with_cards):
    blink = cast.blink(cast.member)
    assert with_cards(["00AB12", *blink]) == with_cards([*blink, "00AB12", cast.member]) == [GRANTED]
    assert with_cards(["00AB12", *blink, *blink, "00AB12", *blink]) == [GRANTED, GRANTED]
    assert with_cards(blink) == [("denied", "A", "no_card")]
    assert with_cards(["00AB12", *[cast.member] * 9]) == [NOT_LIVE]
    assert with_cards(["00AB12", *cast.blink(cast.stranger)]) == [("denied", None, "face_mismatch")]
    assert set(with_cards(["7777", *blink])) == {("denied", None, "face_mismatch"), ("denied", "A", "no_card")}
    assert ("denied", None, "unknown_card") in with_cards(["AB12", *blink])


def test_a_sign_of_life_and_a_card_both_run_out_and_neither_outlasts_a_break(cast, with_cards):
    blink = cast.blink(cast.member)
    assert with_cards([*blink, *[cast.member] * 55, "00AB12", *[cast.member] * 3]) == [NOT_LIVE]
    assert with_cards([*blink, scene(), *[cast.member] * 3, "00AB12", *[cast.member] * 3]) == [NOT_LIVE]
    late = with_cards(["00AB12", *[scene()] * 12, *blink], CARD.replace("30", "1"))
    assert late == [("denied", None, "no_face"), ("denied", "A", "no_card")]


def test_a_card_lets_in_a_holder_whom_a_search_of_a_huge_gallery_would_not_name(cast, with_cards, engine, monkeypatch):
    monkeypatch.setattr(engine.profile, "calibration", replace(engine.profile.calibration, people=1e-20))
    blink = cast.blink(cast.member)
    assert with_cards(blink * 3) == []
    assert with_cards(["00AB12", *blink * 3]) == [GRANTED]
    assert with_cards(["7777", *blink]) == [("denied", None, "face_mismatch")]


def test_guessing_is_rate_limited(cast, with_cards):
    outcome = with_cards([*(f"{guess:04}" for guess in range(20)), "00AB12", *cast.blink(cast.member)])
    assert [reason for *_, reason in outcome] == ["unknown_card"] * 5 + ["too_many_attempts", "no_card"]


@pytest.mark.parametrize(("obedience", "expected"), [(1, [("granted", "A", "challenge")]), (-1, None), (0, None)])
def test_the_challenge(cast, state, engine, obedience, expected):
    face = cast.face(cast.member)
    poses = {step: turned(cast.member, face, 10 * step) if step else cast.member for step in range(-3, 4)}
    state = configured(state.folder, DOOR + "[liveness]\nmode = 'challenge'")

    def person():
        yield from cast.blink(cast.member)
        step = 0
        for _ in range(180):
            goal = 3 * obedience * {"turn_left": 1, "turn_right": -1}.get(daemon.view.prompt, 0)
            step += int(np.sign(goal - step))
            yield poses[step]

    with daemon_of(state, engine) as daemon:
        daemon.loop.replay(timed(person(), FPS), paced=False)
    failed = [("denied", "A", "challenge_failed")] * 3 + [("denied", "A", "too_many_attempts")]
    assert decisions(logged(state)) == (expected or failed)


@pytest.mark.parametrize(
    ("index", "seed", "waving"),
    [
        (85, 1085, False),
        (172, 5172, False),
        (199, 5199, False),
        (56, 9056, True),
        (73, 9073, True),
        (2, 20002, True),
        (161, 20161, True),
        (389, 20389, True),
    ],
)
def test_the_prints_that_come_nearest_to_a_sign_of_life(data, engine, tmp_path, index, seed, waving):
    members, photos = liveness.lfw_members(data)
    image = read_photo(photos[index]).image
    face = min(engine.landmarker.find(image, thorough=True), key=lambda face: off_centre(face, image))
    state = liveness.with_members(tmp_path / "state", engine, {"A": members[photos[index].parent.name]})
    assert liveness.outcome(state, engine, print_clip(image, face, seed, 25, waving=waving), 25) == "not_live"


def test_a_real_turn_of_the_head_is_a_sign_of_life(data, engine, tmp_path):
    clip = data / "clips" / "head-pose-female.gif"
    liveness.with_members(tmp_path / "state", engine, {"A": [clip]})
    state = configured(tmp_path / "state", DOOR + "reach_m = 5\n[liveness]\ncues = ['parallax']")
    assert liveness.outcome(state, engine, (frame.image for frame in VideoFile(clip)), 5) == "granted (parallax)"


def test_real_speakers_get_in_and_real_prints_do_not(data, engine, tmp_path):
    clips = sorted((data / "clips" / "grid" / "s2").iterdir())
    members = {"speaker": clips[:1], "0004": sorted((data / "nuaa" / "live" / "0004").iterdir())[::12]}
    liveness.with_members(tmp_path / "state", engine, members)
    for cue in ("blink", "mouth"):
        state = configured(tmp_path / "state", DOOR + f"[liveness]\ncues = ['{cue}']")
        assert liveness.outcome(state, engine, (frame.image for frame in VideoFile(clips[1])), 25) == f"granted ({cue})"
    state = configured(tmp_path / "state", DOOR)
    runs = [run for run in liveness.nuaa_runs(data / "nuaa" / "attack") if run[0].parent.name == "0004"]
    outcomes = [liveness.outcome(state, engine, (read_photo(path).image for path in run), 5) for run in runs]
    assert len(runs) == 10 and not any("granted" in outcome for outcome in outcomes)
