import json
import random
import re
import shutil
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec.structs import replace as replace_in
from paho.mqtt.publish import single

from edge.access.events import Event, EventType, rfc3339
from edge.access.schedule import Group
from edge.devices.mqtt import Broker
from edge.gallery.memory import Budget
from edge.remote.sharing import follower, keys, link
from edge.remote.sharing.messages import Envelope, Head, Rules
from edge.site.last_seen import carry_last_seen
from edge.site.state import State, create_state
from tests.brokers import eventually
from tests.doors import Site
from tests.rosters import NAMES, add_made_up, bytes_in, contents
from tests.scenes import NetworkCamera
from tools.rig import daemon_of

ALWAYS = ("daily 00:00-24:00",)
HEAD = "lassogate/front/roster/head"


class Building:
    def __init__(self, folder, broker, engine):
        self.folder, self.broker, self.engine = folder, broker, engine
        self.owner = self.terminal("front")
        self.admin, self.invitation = self.owner.admin(), keys.invite(self.owner)

    def terminal(self, device):
        create_state(self.folder / device, "fused").write_text(
            f'device = "{device}"\n[mqtt]\nurl = "{self.broker.url}"\n[clock]\ntrust_unsynchronised = true'
        )
        return State(self.folder / device)

    def door(self, device="back", invitation=None):
        keys.follow(state := self.terminal(device), invitation or self.invitation, False)
        return state

    def add(self, name):
        return self.admin.set_terms(replace(add_made_up(self.owner, self.engine, name), allowed=True))

    @contextmanager
    def linked(self, *states, limit_mb=512, user=lambda state: None):
        finished, threads = threading.Event(), []
        for state in states:
            broker = Broker("127.0.0.1", self.broker.port, user(state))
            run = link.Link(state, state.config.device, state.admin, broker, Budget(limit_mb, self.engine.profile)).run
            threads.append(threading.Thread(target=run, args=[finished]))
            threads[-1].start()
        try:
            yield
            assert all(thread.is_alive() for thread in threads)
        finally:
            finished.set()
            for thread in threads:
                thread.join()

    def in_step(self, *doors):
        eventually(lambda: all(contents(door) == contents(self.owner) for door in doors), 20)
        eventually(lambda: all(condition(door) == "in_step" for door in (self.owner, *doors)), 20)

    def retained(self):
        with self.broker.listening() as heard:
            self.put("end", b"x", retain=False)
            eventually(lambda: any(message.topic == "end" for message in heard))
        return {message.topic: message.payload for message in heard if message.topic.startswith("lassogate/front/")}

    def put(self, topic, payload, retain=True):
        single(topic, payload, 1, retain, hostname="127.0.0.1", port=self.broker.port)


def condition(state):
    return state.database.setting(keys.CONDITION)


@pytest.fixture
def building(tmp_path, mosquitto, engine, monkeypatch):
    monkeypatch.setattr(link, "_PAUSE_S", 0.1)
    monkeypatch.setattr(follower, "_STALLED_S", 0.7)
    return Building(tmp_path, mosquitto.start(), engine)


def test_a_door_gets_everything_and_the_broker_can_read_nothing(building):
    owner, admin, door = building.owner, building.admin, building.door()
    admin.set_group(Group("cleaners", ALWAYS, True, None, ("front",)))
    admin.add_holiday(date(2030, 1, 1), date(2030, 1, 2), "New Year")
    admin.set_severity("banned", "critical")
    people = [building.add(name) for name in NAMES]
    admin.add_card(people[0], "00012345")
    cleaner = admin.set_terms(replace(people[0], allowed=False, groups=("cleaners",), consent="a form"))
    with building.linked(owner, door):
        building.in_step(door)
        eventually(lambda: keys.doors_following(owner) == [("back", "in_step")])
    assert door.cards.holder("00012345") == cleaner.id
    assert (owner.rules.denial_for(cleaner), door.rules.denial_for(cleaner)) == (None, "wrong_door")
    assert not door.faces.lacking([channel.producer for channel in building.engine.profile.channels])
    on_broker = b"".join(topic.encode() + payload for topic, payload in building.retained().items())
    for plain in (b"J.R. Doe", b"cleaners", *owner.faces.packed_of(cleaner.id).values()):
        assert plain not in on_broker


@pytest.mark.parametrize("seed", range(2))
def test_doors_converge_whatever_changes_and_whoever_is_down(building, seed):
    rng, owner, admin = random.Random(seed), building.owner, building.admin
    doors = [building.door("back"), building.door("side")]
    for _ in range(6):
        with building.linked(*[state for state in (owner, *doors) if rng.random() < 0.7]):
            for _ in range(12):
                people, groups = owner.people.all(), [group.name for group in owner.groups.all()]
                free = sorted({*"ABCDEFG"} - {person.name for person in people})
                person, choice = people and rng.choice(people), rng.randrange(7)
                if free and (choice < 2 or not person):
                    building.add(rng.choice(free))
                elif choice == 2:
                    admin.remove(person) if rng.random() < 0.5 else admin.erase(person.name)
                elif choice == 3 and free:
                    admin.rename(person, rng.choice(free))
                elif choice == 4:
                    admin.remove_group("g") if groups else admin.set_group(Group("g", ALWAYS, False, None))
                elif choice == 5:
                    if holder := owner.people.by_id(owner.cards.holder("1234") or ""):
                        admin.remove_cards(holder)
                    admin.add_card(person, "1234")
                else:
                    admin.set_terms(replace(person, groups=tuple(groups), suspended=rng.random() < 0.5))
                time.sleep(rng.random() / 40)
            if rng.random() < 0.3:
                building.broker.stop()
                building.broker.start()
    with building.linked(owner, *doors):
        building.in_step(*doors)
    kept = {topic.rpartition("/")[2] for topic in building.retained() if "/people/" in topic}
    assert kept == {person.id for person in owner.people.all()}


def test_no_old_message_brings_a_removed_person_back(building):
    door, (gone, _) = building.door(), map(building.add, "AB")
    with building.linked(building.owner, door):
        building.in_step(door)
        old = building.retained()
        building.admin.remove(gone)
        building.in_step(door)
    newcomer = building.door("side", keys.invite(building.owner))
    for topic, payload in old.items():
        building.put(topic, payload)
    with building.linked(door, newcomer):
        eventually(lambda: condition(door) == condition(newcomer) == "stalled")
        assert ([person.name for person in door.people.all()], newcomer.people.all()) == (["B"], [])
        with building.linked(building.owner):
            building.in_step(door, newcomer)
    assert not any(gone.id in topic for topic in building.retained())


@pytest.mark.parametrize("withheld", ["people", "shelves"])
def test_somebody_whose_change_is_withheld_is_shut_out(building, withheld):
    door, person = building.door(), building.add("A")
    with building.linked(building.owner, door):
        building.in_step(door)
    old = building.retained()
    building.admin.set_terms(replace(person, valid_until="2020-01-01"))
    with building.linked(building.owner):
        eventually(lambda: building.retained()[HEAD] != old[HEAD])
    for topic in filter(lambda topic: withheld in topic, old):
        building.put(topic, old[topic])
    with building.linked(door):
        eventually(lambda: door.rules.denial_for(door.people.require("A")) == "suspended")
        with building.linked(building.owner):
            building.in_step(door)


def test_a_record_that_comes_after_its_removal_counts_for_nothing(building):
    door, people, shelf = building.door(), building.owner.people, "lassogate/front/roster/shelves/00"
    person = people.by_id(people.add("A", "001"))
    with building.linked(building.owner):
        eventually(lambda: condition(building.owner) == "in_step")
        old = building.retained()
        with building.owner.database.transaction():
            people.remove(person.id)
            people.add("On the same shelf", "002")
        eventually(lambda: building.retained()[HEAD] != old[HEAD])
    new_head, record = building.retained()[HEAD], f"lassogate/front/roster/people/{person.id}"
    for topic in (shelf, HEAD):
        building.put(topic, old[topic])
    with building.linked(door):
        eventually(lambda: condition(door) == "stalled")
        version = keys.version_held(door)
        building.put(HEAD, new_head)
        eventually(lambda: keys.version_held(door) > version)
        building.put(record, old[record])
        time.sleep(3 * follower._RETRY_S)
    assert door.people.all() == []


def test_a_stolen_door_cannot_sign_and_new_keys_shut_it_out(building):
    door, thief = building.door(), building.door("stolen")
    building.add("A")
    with building.linked(building.owner, door):
        building.in_step(door)
    forger = Envelope(replace_in(keys.stored_keys(thief), private=Ed25519PrivateKey.generate().private_bytes_raw()))
    building.put(HEAD, forger.signed(HEAD, Head(2**62, {}, Rules([], [], {}))))
    with building.linked(door):
        eventually(lambda: condition(door) == "wrong_key")
        assert door.people.count() == 1
        keys.follow(door, keys.invite(building.owner, new_keys=True), False)
        with building.linked(building.owner, thief):
            building.add("B")
            building.in_step(door)
            eventually(lambda: condition(thief) == "wrong_key")
    assert thief.people.by_name("B") is None


def test_an_owner_that_goes_back_to_a_backup_is_still_followed(building, tmp_path):
    door = building.door()
    building.add("A")
    building.owner.database.copy_to(tmp_path / "earlier.db")
    building.owner.database.set(keys.VERSION, 2**50)  # as if its clock had once run ahead
    later = building.add("B")
    with building.linked(building.owner, door):
        building.in_step(door)
    restored = shutil.copytree(building.owner.folder, tmp_path / "restored", ignore=shutil.ignore_patterns("*.db*"))
    shutil.copy(tmp_path / "earlier.db", restored / "lassogate.db")
    building.owner = State(restored)
    with building.linked(building.owner, door):
        building.in_step(door)
    assert door.people.count() == 1 and not any(later.id in topic for topic in building.retained())


def test_sightings_reach_the_owner_and_an_erasure_reaches_the_doors_log(building):
    door, person = building.door(), building.add("Forgettable")
    with building.linked(building.owner, door):
        building.in_step(door)
    now, who = rfc3339(datetime.now(UTC)), {"name": person.name, "person_id": person.id}
    door.events.append(Event(id="e", time=now, device="back", event_type=EventType.IDENTIFIED, **who))
    carry_last_seen(door.events, door, door.events.last_seq)
    with building.linked(building.owner, door), daemon_of(door, building.engine):
        eventually(lambda: building.owner.people.require(person.name).last_seen == now)
        building.admin.erase(person.name)
        eventually(lambda: b"Forgettable" not in bytes_in(door.folder))


def test_a_full_door_takes_no_more_faces_but_every_change_of_terms(building):
    door, person = building.door(), building.add("A")
    with building.linked(building.owner, door):
        building.in_step(door)
    building.add("B")
    building.admin.set_terms(replace(person, suspended=True))
    with building.linked(building.owner, door, limit_mb=260):
        eventually(lambda: condition(door) == "full" and door.people.count() == 2)
    assert [(each.suspended, each.faces) for each in door.people.all()] == [(True, 2), (False, 0)]


def test_stopping_clears_the_broker_and_the_doors_keep_their_people(building):
    door = building.door()
    building.add("A")
    with building.linked(building.owner, door):
        building.in_step(door)
        keys.stop_sharing(building.owner)
        eventually(lambda: not building.retained())
    keys.stop_sharing(door)
    door.admin().rename(door.people.require("A"), "Mine")


def test_the_documented_acl_is_enough(building):
    page = (Path(__file__).parents[2] / "docs" / "many-doors.md").read_text()
    acl = re.search(r"(?s)```text\n(user .*?)```", page)[1].replace("-door", "")
    (building.broker.folder / "acl").write_text(acl)
    building.broker.stop()
    building.broker.start("acl_file acl\n")
    door = building.door()
    building.add("A")
    with building.linked(building.owner, door, user=lambda state: state.config.device):
        building.in_step(door)
        eventually(lambda: keys.doors_following(building.owner) == [("back", "in_step")])


def test_following_is_refused_where_it_would_lose_people_and_a_follower_takes_no_changes(building, lassogate, orl):
    door = building.terminal("back")
    door.admin().add_person("Local")

    def run(*arguments, typed=building.invitation):
        return lassogate(*arguments, "--state", door.folder, typed=typed)

    run("sharing", "follow").assert_one_line(1, "--replace")
    run("sharing", "follow", typed=building.invitation[:-9]).assert_one_line(2, "cut short")
    run("sharing", "follow", typed="hello").assert_one_line(2, "begins with")
    wrapped = "\ufeff" + re.sub("(.{60})", "\\1\r\n", building.invitation)
    assert run("sharing", "follow", "--replace", typed=wrapped).out == "Following front\n"
    for change in (["people", "remove", "Local"], ["enroll", "B", orl[0][0]], ["holidays", "add", "2030-01-01"]):
        run(*change).assert_one_line(2, "follows the roster of front")
    assert run("door", "lock-down").status == 0
    assert run("sharing", "status", "--json").json == {"owner": "front", "doors": {"back": "offline"}}


def test_three_daemons(lassogate, tmp_path, mosquitto, spoof_stand_ins, engine, orl):
    def decisions(device):
        events = (json.loads(each.payload) for each in list(heard) if each.topic == f"lassogate/{device}/event")
        return [(each["event_type"], each["name"]) for each in events if each["event_type"] in ("granted", "denied")]

    def run(device, *arguments, typed=""):
        outcome = lassogate(*arguments, "--state", tmp_path / device, typed=typed)
        assert outcome.status == 0, outcome
        return outcome.out

    with NetworkCamera(fps=10) as camera, mosquitto.start().listening() as heard, ExitStack() as daemons:
        sites = {}
        for device in ("front", "back", "side"):
            create_state(tmp_path / device, "fused")
            sites[device] = Site(tmp_path / device, camera, mosquitto, orl)
            run(device, "config", "set", f"device={device}")
        invitation = run("front", "sharing", "invite")
        for device in ("back", "side"):
            run(device, "sharing", "follow", typed=invitation)
        side = [daemons.enter_context(site.process()) for site in sites.values()][-1]
        run("front", "enroll", "李明", *orl[4][:5], "--allow")
        status = {"owner": "front", "doors": dict.fromkeys(sites, "in_step")}
        eventually(lambda: all(State(site.folder).faces.count() for site in sites.values()), 240)
        camera.image = sites["front"].live
        eventually(lambda: all(("granted", "李明") in decisions(device) for device in sites))

        side.kill()
        camera.image = camera.image[0] * 0
        run("front", "people", "remove", "李明")
        eventually(lambda: "behind" in run("front", "sharing", "status"))
        daemons.enter_context(sites["side"].process())
        eventually(lambda: json.loads(run("front", "sharing", "status", "--json")) == status)
        heard.clear()
        camera.image = sites["front"].live
        assert eventually(lambda: decisions("side")) == [("denied", None)]
