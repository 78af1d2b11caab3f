"""Liveness with the real networks, on a part of the clips that `tools.liveness` measures."""

from itertools import chain

import pytest

from tools.liveness.clips import attack_sets, live_sets
from tools.liveness.trial import outcome, with_members


@pytest.fixture
def answers(data, spoof_networks, engine, tmp_path, monkeypatch):
    def play(name, which):
        clips = next(each for each in chain(live_sets(data), attack_sets(data, 120, 1000, 0)) if each.name == name)
        state = with_members(tmp_path / "state", engine, clips.members)
        return [outcome(state, engine, clip.images(), clip.fps).answer for clip in map(clips.clips.__getitem__, which)]

    return play


@pytest.mark.parametrize("name", ["NUAA, first 3 s", "GRID at 5 fps", "Signers"])
def test_live_people_get_in(answers, name):
    assert answers(name, range(0, 10, 2)).count("granted") >= 4


def test_real_prints_are_called_what_they_are(answers):
    given = answers("NUAA's prints", range(0, 60, 10))
    assert "granted" not in given and "spoof" in given


@pytest.mark.parametrize(
    ("name", "nearest_to_passing"),
    [
        ("Prints: dome", [17, 34, 79]),
        ("Prints: rod", [64, 69]),
        ("Prints with holes", [58]),
        ("Faces cut out, with holes", [42, 58, 88, 104, 110]),
        ("Screens", [0, 1]),
    ],
)
def test_made_up_attacks_do_not(answers, name, nearest_to_passing):
    given = answers(name, nearest_to_passing)
    assert "granted" not in given and {"not_live", "spoof"} & set(given)
