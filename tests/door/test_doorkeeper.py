"""The decision at the door by itself: no camera, network, store or clock."""

import math
import random
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest

from edge.access.challenge import Prompt
from edge.access.rules import Denial
from edge.config.door import DoorConfig, LivenessConfig
from edge.door.cards import PresentedCard
from edge.door.decisions import Grant, Refusal
from edge.door.doorkeeper import Doorkeeper
from edge.door.liveness_check import LivenessCheck
from edge.recognition.recogniser import Match
from edge.recognition.visit import Outcome, Verdict, Visit
from edge.vision.liveness import Observation
from edge.vision.movement import Movement

STEP_S = 0.1
NEAR, FAR = 0.08, 0.01


@dataclass
class Look:
    """In place of a measured face: whose it is, and whether it shows life."""

    person_id: str | None
    is_lively: bool = False
    live_probability: float = 1.0
    quality: SimpleNamespace = field(default_factory=lambda: SimpleNamespace(flaw=lambda _: None))


class Watch:
    def forget(self):
        pass

    def observe(self, _image, _landmarks, look, _now):
        return Observation(look.live_probability, Movement.OWN if look.is_lively else Movement.UNCLEAR)


def verify(look, person_id):
    return Match(person_id, 3.0 if look.person_id == person_id else -math.inf)


class Door:
    def __init__(self, factors="face", **liveness):
        self.rulings, self.now, self._visits = {}, 0.0, {}
        check = LivenessCheck(LivenessConfig(**liveness), Watch(), verify, random.Random(0))
        self.keeper = Doorkeeper(DoorConfig(factors=factors), check, self.rulings.get, verify)

    def face(self, person_id, is_lively=False, size=NEAR, shown=None, live_probability=1.0):
        """`shown` is whose face the frame really holds, if not the recognised person's."""
        if person_id not in self._visits:
            visit = self._visits[person_id] = Visit(len(self._visits) + 1, self.now)
            visit.verdict = Verdict(Outcome.IDENTIFIED if person_id else Outcome.UNKNOWN, visit.number, person_id)
        visit = self._visits[person_id]
        visit.whereabouts.has_stopped = True
        look = Look(shown or person_id, is_lively, live_probability)
        return SimpleNamespace(track=visit.number, visit=visit, size=size, measured=look, image=None, landmarks=None)

    def see(self, *faces, seconds=STEP_S, cards=()):
        decisions = []
        for _ in range(round(seconds / STEP_S)):
            self.now += STEP_S
            decisions += self.keeper.step(faces, [PresentedCard(card, "usb", self.now) for card in cards], self.now)
            cards = ()
        return decisions


def outcomes(decisions):
    return [(each.person_id, each.reason if isinstance(each, Refusal) else "granted") for each in decisions]


def test_a_member_waits_for_a_sign_of_life_and_is_granted_once_for_each_attempt():
    door = Door()
    assert door.see(door.face("a"), seconds=1.5) == [] and door.keeper.prompt is Prompt.NONE
    assert door.see(door.face("a"), seconds=1) == [] and door.keeper.prompt is Prompt.TURN_HEAD
    assert door.see(door.face("a", is_lively=True), seconds=9) == [Grant("a", 1, None, "movement")]
    assert door.see(seconds=3) == []
    assert outcomes(door.see(door.face("a", is_lively=True), seconds=1)) == [("a", "granted")]


def test_another_face_lends_no_sign_of_life():
    door = Door()
    decisions = door.see(door.face("a", is_lively=True, shown="b"), seconds=1) + door.see(door.face("a"), seconds=1)
    assert outcomes(decisions + door.see(seconds=3)) == [("a", "not_live")]


@pytest.mark.parametrize("seed", range(5))
def test_neither_waiting_nor_trying_again_wears_the_network_down(seed):
    """One frame in five passes, in bursts of up to two seconds, for ten minutes."""
    rng, door = random.Random(seed), Door()
    decisions = door.see(door.face("a", is_lively=True, live_probability=0.3), seconds=2)
    while door.now < 600:
        burst_s = rng.uniform(0.2, 2)
        decisions += door.see(door.face("a", is_lively=True), seconds=burst_s)
        decisions += door.see(door.face("a", is_lively=True, live_probability=0.3), seconds=4 * burst_s)
        decisions += door.see(seconds=rng.choice([0, 0, 3]))
    assert not any(isinstance(decision, Grant) for decision in decisions)
    assert ("a", "granted") in outcomes(door.see(door.face("a", is_lively=True), seconds=8))


def test_a_grant_that_fails_is_denied_once_and_can_be_earned_again():
    door, refusals = Door(), []
    for _ in range(3):
        (grant,) = door.see(door.face("a", is_lively=True), seconds=2.5)
        refusals += door.keeper.grant_failed(grant, Denial.LOG_FAILED, door.now)
    assert outcomes(refusals) == [("a", "log_failed")]


def test_a_card_runs_out_on_the_frames_clock():
    door = Door("face+card")
    assert door.see(cards=["a"], seconds=5.9) == []
    assert door.see(seconds=0.5) == [Refusal(Denial.NO_FACE, card_holder="a")]
    assert door.see(door.face("a", is_lively=True), seconds=1) == [] and door.keeper.prompt is Prompt.PRESENT_CARD
    assert door.see(door.face("a", is_lively=True), cards=["a"], seconds=0.3) == [Grant("a", 1, None, "movement", "a")]


@pytest.mark.parametrize("factors", ["face", "face+card"])
@pytest.mark.parametrize("seed", range(20))
def test_whatever_happens_a_grant_needs_the_rules_a_near_live_face_and_any_card(factors, seed):
    rng, door = random.Random(seed), Door(factors)
    door.rulings["barred"] = Denial.SUSPENDED
    people, lively_at, card_at, grants = ["a", "b", "barred", None], {}, {}, 0
    for _ in range(300):
        faces = [door.face(who, rng.random() < 0.6, rng.choice([NEAR, FAR])) for who in rng.sample(people, 2)]
        cards = rng.sample(people, 1) if rng.random() < 0.3 else []
        for _ in range(rng.randint(1, 19)):
            card_at |= dict.fromkeys(cards, door.now)
            near = {face.measured.person_id: face for face in faces if face.size == NEAR}
            lively_at |= {who: door.now for who, face in near.items() if face.measured.is_lively}
            for grant in [each for each in door.see(*faces, cards=cards) if isinstance(each, Grant)]:
                grants += 1
                assert grant.person_id in {"a", "b"} & near.keys()
                assert door.now - lively_at.pop(grant.person_id) <= 5.2
                assert factors == "face" or door.now - card_at.pop(grant.person_id) <= 6.2
            cards = []
    assert grants
