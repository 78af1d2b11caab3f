"""Portraits, crowds and passers-by: who counts as being at the door."""

import time

import pytest

from edge.devices.camera import Frame
from edge.gallery.loader import GalleryLoader
from edge.pipeline.face_pipeline import FacePipeline
from edge.vision.face import Landmarks
from edge.vision.photos import read_photo
from tests.door.conftest import FPS, nobody
from tools.puppet import pasted, room
from tools.rig import DOOR

GRANTED, UNKNOWN = ("granted", "A", "movement"), ("denied", None, "not_recognised")


def types(events):
    return [event.event_type for event in events]


def crowd(orl, count, scale, size=(640, 480), across=10):
    image = room(*size)
    photos = [read_photo(each[turn]).image for turn in (5, 6, 7) for each in orl[5:]]
    for number, photo in enumerate(photos[:count]):
        image = pasted(image, photo, round(number % across * 110 * scale), round(number // across * 125 * scale), scale)
    return image


@pytest.mark.parametrize("kind", ["portrait", "television"])
def test_a_picture_as_large_as_the_member_gives_up_its_place_and_is_reported_once(member, stranger, events_of, kind):
    picture = stranger.still if kind == "portrait" else stranger.moving
    uncovered_again = (nobody(3) + picture(3, x=20)) * 5
    events = events_of(picture(6, x=20) + member.moving(x=420, behind=picture(2, x=20)) + uncovered_again)
    assert types(events) == ["unknown", "denied", "identified", "granted"]


def test_a_members_portrait_is_answered_once_and_does_not_keep_the_member_out(member, at_door):
    hanging = member.still(14, x=20)
    arrival = member.moving(x=420, behind=hanging[:20]) + hanging[:40]
    outcome = at_door(hanging + nobody(3) + hanging + arrival * 2)
    assert outcome == [("denied", "A", "not_live"), GRANTED, GRANTED]


def test_somebody_who_has_shown_life_is_never_taken_for_a_portrait(member, events_of):
    events = events_of(member.moving() + member.still(12) + nobody(3) + member.moving())
    assert types(events) == ["identified", "granted"] * 2


def test_a_stranger_holds_the_place_until_refused_and_a_listed_person_for_good(
    member, stranger, at_door, lassogate, orl
):
    both = stranger.moving(x=60, scale=1.1, behind=member.moving(5, x=420, y=60, scale=0.7))
    assert at_door(both[:15]) == [UNKNOWN]
    assert at_door(both) == [UNKNOWN, GRANTED]
    lassogate("enroll", "Listed", *orl[5][:5], "--watch", "banned")
    assert at_door(both) == [("denied", "Listed", "watch_listed")]


def test_a_face_beyond_reach_or_outside_the_zone_is_not_at_the_door(member, at_door, events_of):
    assert at_door(member.moving(scale=0.7), DOOR + "reach_m = 0.5") == []
    assert events_of(member.moving(x=20), DOOR + "[camera]\nzone = [0.5, 0, 1, 1]") == []
    assert at_door(member.moving(x=420), DOOR + "[camera]\nzone = [0.5, 0, 1, 1]") == [GRANTED]


def test_the_nearest_face_is_seen_however_many_are_tracked_already(member, at_door, engine, orl):
    small_faces = crowd(orl, 33, 1, size=(1280, 720), across=11)
    assert len(engine.landmarker.find(small_faces, thorough=True)) >= 16
    frames = [small_faces] * 20 + member.moving(x=540, y=400, behind=[small_faces] * 30)
    assert GRANTED in at_door(frames, DOOR + "reach_m = 1.3")


def test_with_no_time_to_spare_the_face_at_the_door_comes_first_and_the_others_take_turns(
    member, state, engine, orl, monkeypatch
):
    pipeline = FacePipeline(engine.landmarker, GalleryLoader(state, state.config, engine.profile).recogniser())
    match, probes, verdicts = pipeline.recogniser.match, [], []
    monkeypatch.setattr(pipeline.recogniser, "match", lambda probe: probes.append(1) or match(probe))
    first_track, frames = None, member.moving(y=220, behind=[crowd(orl, 6, 0.95)] * 40)
    for number, image in enumerate(frames):
        probes.clear()
        verdicts += pipeline.see(Frame(image, number / FPS), first_track, deadline=time.monotonic())
        first_track = max(pipeline.present, key=lambda face: face.size).track
        assert len(probes) <= 2 and (number != 1 or verdicts[0].person_id)
    assert len(verdicts + pipeline.visits.end_all()) == 7


def test_people_who_cross_the_view_or_do_not_face_the_door_get_no_decision(member, stranger, events_of, monkeypatch):
    def crossing(person):
        return [pasted(room(), person.tiles[n % 8], x, 128, 1) for n, x in enumerate(range(0, 440, 20))] + nobody(3)

    events = events_of(crossing(stranger) * 6 + crossing(member))
    assert types(events) == ["unknown"] * 6 + ["identified"]
    monkeypatch.setattr(Landmarks, "yaw", 45)
    assert types(events_of(member.moving(3))) == ["identified"]


@pytest.mark.parametrize("gap", ["black", "empty"])
def test_single_frames_without_the_face_are_bridged(member, at_door, gap):
    without = room() * (gap == "empty")
    assert at_door([without if n % 3 == 2 else image for n, image in enumerate(member.moving(3))]) == [GRANTED]


def test_a_listed_person_who_comes_and_goes_is_one_alarm_in_each_cool_down(member, events_of, lassogate):
    lassogate("people", "set", "A", "--watch", "banned")
    visits = (member.moving(1) + nobody(3)) * 4
    assert types(events_of(visits, "")) == ["identified", "watchlist", *["identified"] * 3]
    assert types(events_of(visits, "[watch_lists]\ncool_down_s = 7")).count("watchlist") == 2


def test_somebody_in_view_who_is_put_on_a_list_is_an_alarm(member, events_of, lassogate):
    def frames():
        for name in ("banned", "wanted"):
            yield from member.moving(1.6)
            lassogate("people", "set", "A", "--watch", name)
        yield from member.moving(1.6)

    events = events_of(frames(), "")
    assert [event.lists for event in events] == [None, ("banned",), ("banned", "wanted")]
