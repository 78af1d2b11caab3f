import hmac
import json
import sqlite3
import stat
import tarfile
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from edge.access.events import Event, EventType
from edge.access.people import Person
from edge.access.schedule import Group
from edge.site.encrypted_stream import Encrypting
from edge.site.state import State, create_state
from edge.store.command_ids import CommandIds
from edge.store.errors import StoreError
from edge.store.event_log import EventLog, Selection
from edge.store.faces import pack
from edge.store.migrations import MIGRATIONS
from tests.old_stores import as_released, with_migrations
from tests.rosters import bytes_in
from tools.rig import logged


def stored_bytes(state):
    return b"".join(path.read_bytes() for path in state.folder.glob("lassogate.db*"))


def event(kind=EventType.UNKNOWN):
    return Event(id="id", time="2027-01-01T00:00:00.000Z", device="door", event_type=kind)


def test_the_folder_is_private(lassogate, tmp_path, orl):
    folder = tmp_path / "new"
    assert lassogate("init", "--state", folder).status == 0
    assert lassogate("enroll", "A", orl[0][0], "--state", folder).status == 0
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (folder, *folder.iterdir())} == {0}
    lassogate("init", "--state", folder).assert_one_line(1, "already")


def test_a_folder_that_all_users_share_is_not_taken_over(lassogate, tmp_path):
    tmp_path.chmod(0o1777)
    lassogate("init", "--state", tmp_path).assert_one_line(2, "shared by all users")
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o1777


def test_faces_and_vectors_are_encrypted_and_removal_erases_them(lassogate, state, engine, orl):
    lassogate("enroll", "A", *orl[0][:3])
    (face_id, owner), *_ = state.faces.owners()
    (vector,) = state.faces.vectors(engine.profile.main_channel.producer, 128, [face_id], [owner])
    for secret in (vector.tobytes()[:16], pack(state.faces.get(face_id))[:16], b"JFIF\x00"):
        assert secret not in stored_bytes(state)
    sealed = [row[0][:24] for row in state.database.rows("SELECT sealed FROM faces UNION SELECT sealed FROM vectors")]
    assert all(piece in stored_bytes(state) for piece in sealed)
    state.admin().remove(state.people.require("A"))
    assert not any(piece in stored_bytes(state) for piece in sealed)


def test_a_face_moved_to_another_person_does_not_open(lassogate, state, orl):
    lassogate("enroll", "A", orl[0][0])
    state.database.run("UPDATE faces SET person_id = ?", state.people.add("B"))
    assert lassogate("identify", orl[0][0], "--json").json["faces"][0]["name"] is None
    assert "faces of B cannot be read" in lassogate("doctor").out


def test_cached_vectors_are_exactly_what_the_stored_face_gives(lassogate, state, engine, orl):
    lassogate("enroll", "A", orl[0][0])
    for channel in engine.profile.channels:
        ((face_id, owner),) = state.faces.owners()
        (cached,) = state.faces.vectors(channel.producer, channel.dim, [face_id], [owner])
        np.testing.assert_allclose(cached, channel.describe(state.faces.get(face_id), thorough=True), atol=1e-6)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("store.key", b"k" * 32, "wrong key"),
        ("store.key", b"short", "damaged"),
        ("lassogate.db", b"not a database" * 99, "not a database"),
    ],
)
def test_damage_is_named(lassogate, state, file, content, cause):
    state.database.close()
    (state.folder / file).write_bytes(content)
    lassogate("people", "list").assert_one_line(1, cause)


def test_a_newer_format_is_refused(state):
    state.database.run("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="newer"):
        State(state.folder)


def test_a_migration_applies_whole_or_not_at_all(state):
    state.people.add("A")
    with with_migrations((*MIGRATIONS, ["DELETE FROM people", "nonsense"])), pytest.raises(StoreError):
        State(state.folder)
    with with_migrations((*MIGRATIONS, ["ALTER TABLE people ADD COLUMN note"])):
        assert [person.name for person in State(state.folder).people.all()] == ["A"]
    assert sqlite3.connect(state.database.path).execute("PRAGMA user_version").fetchone() == (len(MIGRATIONS) + 1,)


def test_the_log_numbers_events_and_keeps_to_its_size(state):
    log = EventLog(state.events.database, state.database, max_events=5)
    appended = log.append(*[event()] * 7, event(EventType.WATCHLIST))
    assert logged(state) == appended[3:]
    assert list(log.page_after(0, 99, alarms_only=True)) == [8]
    log.mark_delivered("log", 6)
    assert (log.backlog("log"), log.append(event())[0].seq, log.loss.events) == (2, 9, 3)


def test_the_log_keeps_to_its_bytes_and_its_age(state):
    def first_left(delivered_only):
        while log.drop_older("4500", delivered_only):
            pass
        return logged(state)[0].seq

    log = EventLog(state.events.database, state.database, max_events=10**6, max_mb=1)
    log.append(*(replace(event(), time=f"{1000 + year}-01-01T00:00:00.000Z") for year in range(4000)))
    assert 0.99 < log.database.value("SELECT sum(length(json)) FROM events") / 2**20 <= 1
    log.mark_delivered("log", 3000)
    assert (first_left(delivered_only=True), first_left(delivered_only=False), log.backlog("log")) == (3001, 3501, 500)


def test_no_command_is_used_twice_even_when_forgotten_and_the_clock_is_set_back(state):
    ids = CommandIds(state.events.database)
    with state.events.database.transaction():
        assert all(ids.use("admin", str(second), second + 5, second) for second in range(1500))
        assert not any(ids.use("admin", str(second), second + 5, second) for second in range(1500))
    assert state.events.database.value("SELECT count(*) FROM commands") <= 1001


def test_a_store_of_format_1_opens_whole(tmp_path):
    with as_released(1):
        create_state(tmp_path, "fused")
    text = """{"schema": 1, "id": "e", "seq": 1, "time": "2026-05-05T00:00:00.000Z", "device": "door",
        "event_type": "watchlist", "track": 1, "name": "Zoë", "person_id": "p", "score": 0.9, "live": null,
        "reason": null, "lists": ["banned"], "replay": false}"""
    with closing(sqlite3.connect(tmp_path / "lassogate.db")) as old, old:
        old.execute("INSERT INTO people VALUES ('p', 'Zoë', 1, '2026-01-01T00:00:00.000Z')")
        old.execute("INSERT INTO watch_lists VALUES ('p', 'banned')")
        old.execute("INSERT INTO events VALUES (1, '2026-05-05T00:00:00.000Z', 'watchlist', 1, ?)", [text])
    state = State(tmp_path)
    assert state.people.all() == [Person("p", "Zoë", True, ("banned",), 0, "2026-01-01T00:00:00.000Z")]
    (kept,) = state.events.select(Selection(name="Zoë"), 0, 9)
    assert json.loads(text).items() <= json.loads(kept.to_json()).items()
    assert (state.events.latest_time, state.events.backlog("log")) == (kept.time, 1)
    assert state.events.append(event())[0].seq == 2


def test_a_store_of_format_2_opens_whole(tmp_path, lassogate):
    with as_released(2):
        create_state(tmp_path, "fused")
    card_key = hmac.digest((tmp_path / "store.key").read_bytes(), b"card", "sha256")
    seen = replace(event(EventType.IDENTIFIED), seq=1, time="2026-05-05T00:00:00.000Z", name="Zoë", person_id="p")
    with closing(sqlite3.connect(tmp_path / "lassogate.db")) as old, old:
        old.execute("INSERT INTO people VALUES ('p', 'Zoë', 0, '2026-01-01T00:00:00.000Z', 1, NULL, '2030-01-01')")
        old.execute("""INSERT INTO groups VALUES ('staff', '["mon 08:00-09:00"]', 1, 'Asia/Tokyo')""")
        old.execute("INSERT INTO memberships VALUES ('p', 'staff')")
        old.execute("INSERT INTO cards VALUES (?, 'p')", [hmac.digest(card_key, b"0012", "sha256")])
        old.execute("INSERT INTO events VALUES (1, ?, 'identified', 0, ?)", [seen.time, seen.to_json()])
        old.execute("INSERT INTO settings VALUES ('fit/pca', x'00')")
    state = State(tmp_path)
    terms = {"groups": ("staff",), "suspended": True, "valid_until": "2030-01-01", "cards": 1, "last_seen": seen.time}
    assert state.people.all() == [Person("p", "Zoë", False, (), 0, "2026-01-01T00:00:00.000Z", **terms)]
    assert state.groups.all() == [Group("staff", ("mon 08:00-09:00",), True, "Asia/Tokyo")]
    assert state.cards.holder("0012") == "p" and state.erasures.is_in_fits("p")
    assert list(state.events.select(Selection(person_id="p", since="2026-05"), 0, 9)) == [seen]
    assert "only their hashes" in lassogate("roster", "export", "--state", tmp_path).err


def test_the_log_of_format_3_moves_out_whole_also_from_a_backup(tmp_path, lassogate):
    folder = tmp_path / "old"
    with as_released(3):
        create_state(folder, "fused")
    names = [("p", "Zoë"), ("p", "Renamed"), ("gone", "Removed"), ("erased", "(erased)"), (None, None)]
    events = [
        replace(event(EventType.WATCHLIST), seq=seq, person_id=person_id, name=name)
        for seq, (person_id, name) in enumerate(names, start=11)
    ]
    with closing(sqlite3.connect(folder / "lassogate.db")) as old, old:
        old.execute("INSERT INTO people (id, name, allowed, enrolled) VALUES ('p', 'Renamed', 1, '2026')")
        for each in events:
            old.execute("INSERT INTO events VALUES (?, ?, 'watchlist', 1, ?)", [each.seq, each.time, each.to_json()])
        old.execute("INSERT INTO events VALUES (16, '2026', 'unknown', 0, '{}')")
        old.execute("INSERT INTO commands VALUES ('admin', 'used', 9)")
        old.execute("INSERT INTO settings VALUES ('delivered/log', 12)")
    with (tmp_path / "backup").open("wb") as file:
        stream = Encrypting(file, "a long passphrase")
        with tarfile.open(fileobj=stream, mode="w|") as archive:
            for name in ("store.key", "config.toml", "lassogate.db"):
                archive.add(folder / name, name)
        stream.finish()
    assert lassogate("restore", tmp_path / "backup", "--state", tmp_path / "new", typed="a long passphrase").status == 0
    for state in (State(folder), State(tmp_path / "new")):
        assert logged(state) == events and state.events.page_after(15, 9) == {16: None}
        assert (state.events.backlog("log"), state.events.append(event())[0].seq) == (4, 17)
        assert not CommandIds(state.events.database).use("admin", "used", 9, 0)
        state.admin().erase("Removed")
        assert b"Removed" not in bytes_in(state.folder) and logged(state)[2].name == "(erased)"
