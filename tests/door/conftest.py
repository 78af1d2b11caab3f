import pytest

from edge.access.events import DECISIONS
from edge.vision.photos import read_photo
from tools.puppet import pasted, room, swaying
from tools.rig import DOOR, configured, play

FPS = 10


class Person:
    """Somebody who can be put into frames."""

    def __init__(self, photo):
        self.photo, self.tiles = photo, swaying(read_photo(photo).image)

    def moving(self, seconds=2, x=228, y=128, scale=1, behind=None):
        """`behind` are the frames to put them into, in place of an empty room."""
        behind = behind or [room()] * round(seconds * FPS)
        return [pasted(image, self.tiles[n % len(self.tiles)], x, y, scale) for n, image in enumerate(behind)]

    def still(self, seconds=2, x=228, y=128, scale=1):
        return [pasted(room(), self.tiles[0], x, y, scale)] * round(seconds * FPS)


def nobody(seconds):
    return [room()] * round(seconds * FPS)


def decisions(events):
    return [(each.event_type, each.name, each.reason or each.cue) for each in events if each.event_type in DECISIONS]


@pytest.fixture
def member(lassogate, state, orl, spoof_stand_ins):
    """Enrolled as A, and allowed."""
    assert lassogate("enroll", "A", *orl[4][:5], "--allow").status == 0
    return Person(orl[4][6])


@pytest.fixture
def stranger(orl):
    return Person(orl[5][6])


@pytest.fixture
def events_of(state, engine):
    return lambda images, settings=DOOR, fps=FPS: play(configured(state.folder, settings), engine, images, fps)


@pytest.fixture
def at_door(events_of):
    return lambda *arguments, **options: decisions(events_of(*arguments, **options))
