import hashlib
import io
import random
import tarfile
from pathlib import Path

import pytest

from edge.site import encrypted_stream
from edge.site.state import State, claimed, create_state
from tests.rosters import NAMES, add_made_up, bytes_in, contents

PASSPHRASE = "correct horsé"


@pytest.fixture
def backup(lassogate, state, engine, tmp_path, monkeypatch):
    monkeypatch.setattr(encrypted_stream, "_key", lambda text, salt: hashlib.sha256(text.encode() + salt).digest())
    for name in NAMES:
        add_made_up(state, engine, name)
    assert lassogate("backup", tmp_path / "backup", typed=PASSPHRASE).status == 0
    return tmp_path / "backup"


def test_another_device_becomes_this_one(lassogate, state, orl, tmp_path):
    (state.folder / "keys").mkdir()
    (state.folder / "keys" / "admin.key").write_text("k" * 32)
    lassogate("config", "set", "commands.admin_key_file=keys/admin.key", f"mqtt.password_file={tmp_path}/elsewhere")
    assert lassogate("enroll", "Member", *orl[0][:5], "--allow").status == 0
    for name in NAMES:
        state.admin().add_person(name)
    state.admin().add_card(state.people.require("Zoë"), "00123")
    with claimed(state.folder):  # as by a running daemon, with the latest changes still in the journal
        taken = lassogate("backup", tmp_path / "backup", typed=f"{PASSPHRASE}\n")
    assert "left out" in taken.err and "elsewhere" in taken.err
    assert not any(word in (tmp_path / "backup").read_bytes() for word in (b"J.R. Doe", b"SQLite", b"kkkkkkkk"))
    assert not (state.folder / "unfinished").exists()

    create_state(other := tmp_path / "other", "classic")  # as the installer leaves it
    (tmp_path / "phrase").write_bytes("\ufeffcorrect horse\u0301\r\n".encode())
    restored = lassogate("restore", tmp_path / "backup", "--state", other, "--passphrase-file", tmp_path / "phrase")
    assert restored.status == 0, restored
    assert contents(State(other)) == contents(state) and State(other).cards.holder("00123")
    assert Path(State(other).config.commands.admin_key_file).read_text() == "k" * 32
    assert lassogate("identify", orl[0][6], "--json", "--state", other).json["faces"][0]["name"] == "Member"
    assert all(path.stat().st_mode & 0o077 == 0 for path in other.rglob("*"))


def test_a_damaged_backup_changes_nothing(lassogate, state, backup):
    state.admin().remove(state.people.require("Zoë"))
    sound, before, rng = backup.read_bytes(), (contents(state), sorted(state.folder.rglob("*"))), random.Random(0)
    places = [0, 20, 40, len(sound) - 1, *(rng.randrange(len(sound)) for _ in range(8))]
    flipped = [sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :] for at in places]
    whole_chunks = 19 + 16 + 56 + (16384 + 16) * (len(sound) // 16400 - 1)
    for damaged in (*flipped, *(sound[:at] for at in (*places, whole_chunks)), sound + b"\n"):
        backup.write_bytes(damaged)
        lassogate("restore", backup, "--replace", typed=PASSPHRASE).assert_one_line(1, "backup")
        assert (contents(State(state.folder)), sorted(state.folder.rglob("*"))) == before


def test_what_would_lose_data_is_refused(lassogate, state, backup):
    lassogate("restore", backup, typed=PASSPHRASE).assert_one_line(1, "--replace")
    lassogate("restore", backup, "--replace", typed="another phrase").assert_one_line(1, "another passphrase")
    with claimed(state.folder):
        lassogate("restore", backup, "--replace", typed=PASSPHRASE).assert_one_line(1, "stop the daemon")
    lassogate("restore", backup, "--replace", typed=PASSPHRASE).assert_one_line(1, "another command")
    sound = backup.read_bytes()
    lassogate("backup", backup, typed="short").assert_one_line(2, "10 to")
    lassogate("backup", state.folder / "store.key", typed=PASSPHRASE).assert_one_line(2, "own files")
    assert backup.read_bytes() == sound


def test_a_member_cannot_reach_outside_the_folder(lassogate, backup, tmp_path):
    with backup.open("wb") as file:
        stream = encrypted_stream.Encrypting(file, PASSPHRASE)
        with tarfile.open(fileobj=stream, mode="w|") as archive:
            archive.addfile(tarfile.TarInfo(str(tmp_path / "outside")), io.BytesIO())
        stream.finish()
    lassogate("restore", backup, "--replace", typed=PASSPHRASE).assert_one_line(1, "no place")
    assert not (tmp_path / "outside").exists()


@pytest.mark.parametrize("moved", range(3))
def test_a_power_cut_while_restoring_is_finished_by_the_next_start(
    lassogate, state, backup, tmp_path, monkeypatch, moved
):
    create_state(other := tmp_path / "other", "fused")
    (old := State(other)).admin().add_person("Replaced")
    old.database.close()
    real, done = Path.replace, []

    def failing(source, target):
        if source.parent == other / "restored":
            if len(done) == moved:
                raise OSError("the power is off")
            done.append(source)
        return real(source, target)

    with monkeypatch.context() as patched:
        patched.setattr(Path, "replace", failing)
        assert lassogate("restore", backup, "--replace", "--state", other, typed=PASSPHRASE).status == 1
    assert contents(State(other)) == contents(state) and b"Replaced" not in bytes_in(other)
