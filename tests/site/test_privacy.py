import json
import random
import zipfile
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from edge.access.events import Event, EventType, rfc3339
from edge.daemon.retention import Retention
from edge.remote.sharing import keys
from edge.site.state import State
from edge.store.database import Database
from tests.brokers import eventually
from tests.rosters import add_made_up, bytes_in
from tools.rig import configured, daemon_of, logged

EXPIRING = "[privacy]\nerase_unseen_days = 30\n[clock]\ntrust_unsynchronised = true\n"


def sighting(person, clock_ok=True, days=0):
    who = {"name": person.name, "person_id": person.id, "score": 0.9, "clock_ok": clock_ok}
    time = rfc3339(datetime.now(UTC) + timedelta(days))
    return Event(id="e", time=time, device="door", event_type=EventType.IDENTIFIED, **who)


def pieces_of(state, person):
    """Of their name, and of each face and vector, as stored and as opened."""
    query = """SELECT sealed FROM faces WHERE person_id = ?1 UNION ALL SELECT sealed FROM cards WHERE person_id = ?1
        UNION ALL SELECT vectors.sealed FROM vectors JOIN faces ON face_id = id WHERE person_id = ?1"""
    blobs = [blob for (blob,) in state.database.rows(query, person.id)]
    return [person.name.encode()[:8], *(blob[at : at + 8] for blob in blobs for at in range(0, len(blob) - 8, 200))]


def found_in(folder, pieces):
    content, wanted = bytes_in(folder), np.frombuffer(b"".join(pieces), "<u8")
    words = (np.frombuffer(content, "<u8", (len(content) - shift) // 8, shift) for shift in range(8))
    return {word.tobytes() for each in words for word in each[np.isin(each, wanted)]}


def test_erasure_leaves_none_of_their_bytes(lassogate, state, orl):
    for name, photos in (("Stays here", orl[0]), ("Forgettable", orl[1])):
        assert lassogate("enroll", name, *photos[:5], "--consent", "paper form 12").status == 0
    stays, gone = state.people.require("Stays here"), state.people.require("Forgettable")
    state.admin().add_card(gone, "0012345678")
    jpegs = [packed[-208:-200] for packed in state.faces.packed_of(gone.id).values()]
    state.events.append(sighting(gone), sighting(stays))
    state.fits.replace_all({"pca": {"mean": np.ones(3, np.float32)}}, [gone.id])
    pieces = [*pieces_of(state, gone), state.database.setting("fit/pca")[:8]]
    assert len(found_in(state.folder, pieces)) > 0.9 * len(pieces)
    state.admin().rename(gone, "New name")
    erased = lassogate("people", "erase", "New name")
    assert "lassogate fit" in erased.err
    assert not found_in(state.folder, [*pieces, *jpegs, b"New name"])
    assert [event.name for event in logged(state)] == ["(erased)", "Stays here"]
    assert lassogate("identify", orl[0][6], "--json").json["faces"][0]["name"] == "Stays here"


@pytest.mark.parametrize("seed", range(2))
def test_erasure_leaves_nothing_after_pages_have_been_shuffled(state, engine, seed):
    rng, admin, pieces = random.Random(seed), state.admin(), []
    state.database.run("PRAGMA synchronous = OFF")
    for _ in range(5):
        for _ in range(60):
            name = rng.randbytes(rng.randint(5, 30)).hex()
            add_made_up(state, engine, name, rng.randint(1, 4), rng.randint(4200, 9000))
        people = state.people.all()
        state.events.append(*(sighting(rng.choice(people)) for _ in range(400)))
        for person in rng.sample(people, 40):
            pieces += pieces_of(state, person)
            admin.erase(person.name)
    assert not found_in(state.folder, pieces)


def test_erasure_does_not_write_to_the_log(state):
    state.events.append(sighting(state.admin().add_person("Forgettable")))
    before = [path.read_bytes() for path in sorted(state.folder.glob("events.db*")) if path.suffix != ".db-shm"]
    state.admin().erase("Forgettable")
    assert before == [path.read_bytes() for path in sorted(state.folder.glob("events.db*")) if path.suffix != ".db-shm"]
    assert b"Forgettable" not in bytes_in(state.folder)


def test_somebody_who_was_only_removed_can_be_erased_later(lassogate, state):
    state.events.append(*[sighting(state.admin().add_person("Forgettable"))] * 1200)
    assert lassogate("people", "remove", "Forgettable").status == 0
    assert b"Forgettable" in bytes_in(state.folder)
    assert lassogate("people", "erase", "Forgettable").status == 0
    assert b"Forgettable" not in bytes_in(state.folder)
    lassogate("people", "erase", "Forgettable").assert_one_line(1, "nobody named")


def test_the_daemon_finishes_an_erasure_that_a_long_read_was_in_the_way_of(state, engine, monkeypatch):
    person, reader = state.admin().add_person("Forgettable"), State(state.folder).database
    monkeypatch.setattr(Database.flush_journal, "__defaults__", (0.5,))
    with reader.snapshot():
        reader.value("SELECT count(*) FROM people")
        assert "keeps trying" in state.admin().erase(person.name)[0]
    with daemon_of(state, engine):
        eventually(lambda: not state.erasures.count_unfinished())
    assert b"Forgettable" not in bytes_in(state.folder)


def test_only_those_unseen_by_a_trusted_clock_expire(state, engine, monkeypatch):
    def left_after(days):
        monkeypatch.setattr(state.clock, "trusted_now", lambda: days and datetime.now(UTC) + timedelta(days))
        with daemon_of(state, engine):
            pass
        return [person.name for person in state.people.all()]

    state = configured(state.folder, EXPIRING)
    people = {name: state.admin().add_person(name) for name in ("away", "banned", "doubtful", "regular")}
    state.admin().set_terms(replace(people["banned"], watch_lists=("banned",)))
    state.events.append(sighting(people["regular"], days=20), sighting(people["doubtful"], False, days=-9000))
    assert left_after(None) == left_after(29) == list(people)
    assert left_after(31) == ["banned", "doubtful", "regular"]
    assert left_after(51) == ["banned", "doubtful"]
    assert left_after(60) == ["banned"]
    assert {change.by for change in state.changes.newest_first() if change.action == "erased"} == {"expiry"}


def test_an_owner_lets_nobody_expire_before_it_has_heard_from_the_other_doors(state):
    state = configured(state.folder, EXPIRING)
    state.admin().add_person("A")
    keys.invite(state)
    retention, left = Retention(state.config, state, state.events, None, state.admin(), has_broker=True), []
    for condition in ("in_step", "offline", "in_step"):
        state.database.set(keys.CONDITION, condition)
        retention.apply(datetime.now(UTC) + timedelta(31))
        left.append(state.people.count())
    assert left == [1, 1, 0]


def test_consent_is_recorded_and_a_person_gets_all_their_data_and_no_others(lassogate, state, orl, tmp_path):
    assert lassogate("enroll", "李明", *orl[0][:3], "--consent", "signed form").status == 0
    person, other = state.people.require("李明"), state.admin().add_person("Other")
    card = replace(sighting(person), event_type=EventType.DENIED, name=None, person_id=None, card_holder=person.id)
    state.events.append(sighting(person), sighting(other), card)
    assert lassogate("people", "export", "李明", tmp_path / "data.zip").status == 0
    with zipfile.ZipFile(tmp_path / "data.zip") as archive:
        described = json.loads(archive.read("person.json"))
        assert (described["name"], described["consent"]) == ("李明", "signed form") and described["consent_at"]
        assert [json.loads(line)["seq"] for line in archive.read("events.jsonl").splitlines()] == [1, 3]
        assert len(json.loads(archive.read("faces/3.json"))["landmarks"]) == 468
        assert lassogate("verify", "李明", archive.extract("faces/1.jpg", tmp_path)).status == 0
    assert (tmp_path / "data.zip").stat().st_mode & 0o077 == 0
    assert "signed form" not in lassogate("people", "set", "李明", "--consent", "none").out
    assert lassogate("changes", "--json", "--last", 1).json["detail"] == "consent: none"
