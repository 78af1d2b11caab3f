import numpy as np
import pytest

from edge.features.fitted import average_face
from edge.recognition.recogniser import Match
from edge.recognition.visit import MatchedProbe, Outcome
from edge.recognition.visits import Visits
from edge.vision.face import Landmarks

FACES = np.eye(4, dtype=np.float32)


def walking(tracks, now):
    return {track: Landmarks(average_face().landmarks.points + 99 * now) for track in tracks}


def play(probes, visits=None, start=0.0):
    """One track, five frames a second. Each probe is (candidate, margin)."""
    visits, verdicts = visits or Visits(within_visit=1), []
    for number, (candidate, margin) in enumerate(probes):
        now = start + number / 5
        verdicts += visits.update(
            walking([1], now), {1: MatchedProbe(Match(candidate, margin), FACES[0], is_good=True)}, now
        )
    return [verdict.person_id or verdict.outcome for verdict in verdicts + visits.update({}, {}, now + 3)]


@pytest.mark.parametrize(
    ("probes", "expected"),
    [
        ([("A", 0.1), ("A", 0.1)], "A"),
        ([("A", -3), ("A", 2), ("A", -3)] * 9, Outcome.UNKNOWN),
        ([("A", 2), ("B", 2)] * 9, Outcome.UNKNOWN),
        ([("A", -0.01)] * 99, Outcome.UNKNOWN),
        ([("A", -1)] * 20 + [("A", 0.5)] * 2, Outcome.UNKNOWN),
        ([("A", -1)] * 20 + [("A", 1.5)] * 2, "A"),
        ([("A", 0.5)], Outcome.UNASSESSED),
        ([("A", 3)], "A"),
    ],
    ids=[
        "two agree",
        "lone peaks",
        "disagree",
        "many near misses",
        "late luck",
        "late but sure",
        "glimpse",
        "sure glimpse",
    ],
)
def test_a_visit_earns_one_verdict(probes, expected):
    assert play(probes) == [expected]


def test_stepping_away_and_back_does_not_reset_the_tries():
    visits = Visits(within_visit=1)
    play([("A", -1)] * 20, visits)
    assert play([("A", 0.3)] * 2, visits, start=20) == [Outcome.UNKNOWN]
    assert play([("A", 0.3)] * 2, visits, start=500) == ["A"]


def test_a_visitor_in_doubt_who_is_enrolled_meanwhile_gets_no_unknown():
    visits, verdicts = Visits(within_visit=1), []
    for frame in range(45):
        if frame == 35:
            visits.gallery_changed(within_visit=1)
        probe = MatchedProbe(Match("A", -1) if frame < 35 else Match("B", 2), FACES[0], is_good=True)
        verdicts += visits.update(
            walking([1], frame / 10), dict.fromkeys(visits.due([1], frame / 10), probe), frame / 10
        )
    assert [verdict.person_id for verdict in verdicts] == ["B"]


def test_an_unknown_who_is_then_enrolled_is_named_at_the_usual_threshold():
    visits, verdicts = Visits(within_visit=1), []
    for frame in range(20):
        if frame == 16:
            visits.gallery_changed(within_visit=1)
        probe = MatchedProbe(Match("A", -5 if frame < 16 else 0.2), FACES[0], is_good=True)
        verdicts += visits.update(walking([1], frame / 5), {1: probe}, frame / 5)
    assert [(verdict.track, verdict.person_id) for verdict in verdicts] == [(1, None), (2, "A")]


def test_lingering_does_not_multiply_a_strangers_chance():
    """Each probe passes one time in 30, independently: the worst case. Ten seconds hold 50 of them."""
    rng = np.random.default_rng(0)
    margins = rng.exponential(1 / np.log(10), (300, 50)) - np.log10(30)
    assert np.mean((margins > 0).any(axis=1)) > 0.7
    assert np.mean(["A" in play([("A", margin) for margin in visit]) for visit in margins]) < 1 / 30


@pytest.mark.parametrize("seed", range(30))
def test_however_tracks_jump_between_faces_no_visit_mixes_people(seed):
    rng, visits, verdicts = np.random.default_rng(seed), Visits(within_visit=1), []
    matches = [Match("A", 3), Match("B", 3), Match("A", -5), Match("B", -5)]
    faces = rng.permutation(4)
    for frame in range(100):
        if frame % 10 == 0:
            faces = rng.permutation(4)
        due = visits.due(range(4), frame / 5)
        probes = {track: MatchedProbe(matches[faces[track]], FACES[faces[track]], is_good=True) for track in due}
        verdicts += visits.update(walking(range(4), frame / 5), probes, frame / 5)
    assert sorted(verdict.person_id or "-" for verdict in verdicts + visits.end_all()) == ["-", "-", "A", "B"]
