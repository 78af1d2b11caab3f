import sqlite3
import stat

import numpy as np
import pytest

from edge.access.events import Event, EventType
from edge.service.state import State
from edge.store import database
from edge.store.database import StoreError
from edge.store.event_log import EventLog
from edge.store.faces import pack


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
    owners = dict(state.faces.owners())
    (face_id, vector), *_ = state.faces.vectors(engine.profile.main_channel.producer, owners)
    for secret in (vector.tobytes()[:16], pack(state.faces.get(face_id))[:16], b"JFIF\x00"):
        assert secret not in stored_bytes(state)
    sealed = [row[0][:24] for row in state.database.rows("SELECT sealed FROM faces UNION SELECT sealed FROM vectors")]
    assert all(piece in stored_bytes(state) for piece in sealed)
    state.people.remove("A")
    assert not any(piece in stored_bytes(state) for piece in sealed)


def test_a_face_moved_to_another_person_does_not_open(lassogate, state, orl):
    lassogate("enroll", "A", orl[0][0])
    state.database.run("UPDATE faces SET person_id = ?", state.people.add("B"))
    lassogate("identify", orl[0][0]).assert_one_line(1, "wrong key, or damage")


def test_cached_vectors_are_exactly_what_the_stored_face_gives(lassogate, state, engine, orl):
    lassogate("enroll", "A", orl[0][0])
    for channel in engine.profile.channels:
        ((face_id, cached),) = state.faces.vectors(channel.producer, dict(state.faces.owners()))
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


def test_a_migration_applies_whole_or_not_at_all(state, monkeypatch):
    released = database.MIGRATIONS
    state.people.add("A")
    monkeypatch.setattr(database, "MIGRATIONS", (*released, ["DELETE FROM people", "nonsense"]))
    with pytest.raises(StoreError):
        State(state.folder)
    monkeypatch.setattr(database, "MIGRATIONS", (*released, ["ALTER TABLE people ADD COLUMN note"]))
    assert [person.name for person in State(state.folder).people.all()] == ["A"]
    assert sqlite3.connect(state.database.path).execute("PRAGMA user_version").fetchone() == (len(released) + 1,)


def test_the_log_numbers_events_and_keeps_to_its_size(state):
    log = EventLog(state.database, max_events=5)
    logged = log.append(*[event()] * 7, event(EventType.WATCHLIST))
    assert log.undelivered("log", 99) == logged[3:]
    assert [alarm.seq for alarm in log.undelivered("alarm", 99, alarms_only=True)] == [8]
    log.mark_delivered("log", 6)
    assert (log.backlog("log"), log.append(event())[0].seq) == (2, 9)
