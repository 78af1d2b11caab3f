import subprocess
import sys
from functools import partial

import pytest

from edge import __version__
from edge.daemon.run import Overrides, run_daemon
from edge.features.face_networks import sface
from edge.vision import models
from tests.brokers import eventually
from tests.parts import running
from tests.scenes import save, scene
from tools.rig import logged


def test_help_loads_nothing_heavy():
    script = "import sys, edge.cli.main; print({'numba', 'cv2', 'numpy'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_version(lassogate):
    assert lassogate("--version").out == f"lassogate {__version__}\n"


@pytest.mark.parametrize(
    "name", ["J.R. Doe", "Zoë", "李明", "a/b", "+", "#", "unknown", "=1+1", "'; DROP TABLE people;--"]
)
def test_a_name_stays_as_typed(lassogate, state, orl, name):
    assert lassogate("enroll", name, orl[0][0], "--watch", name).status == 0
    shown = lassogate("people", "show", name, "--json").json
    assert (shown["name"], shown["watch_lists"], shown["allowed"]) == (name, [name], False)
    assert lassogate("identify", orl[0][0], "--json").json["faces"][0]["name"] == name


def test_people_are_listed_renamed_and_removed(lassogate, state, orl):
    lassogate("enroll", "A", *orl[0][:2], "--allow")
    lassogate("enroll", "B", orl[1][0])
    lassogate("people", "rename", "A", "B").assert_one_line(1, "enrolled already")
    assert lassogate("people", "rename", "A", "C").status == lassogate("people", "remove", "B").status == 0
    lassogate("people", "show", "B").assert_one_line(1, "nobody named 'B'")
    assert lassogate("people", "list").out.splitlines()[1].split()[:3] == ["C", "2", "yes"]
    assert lassogate("identify", orl[1][0], "--json").json["faces"][0]["name"] is None


def test_identify_gives_a_line_for_each_file(lassogate, state, orl, tmp_path):
    lassogate("enroll", "A", *orl[0][:5])
    pair = save(scene((orl[0][6], 200, 100, 2), (orl[1][6], 440, 100, 2)), tmp_path / "pair.png")
    odd = tmp_path / "\udcff\n.jpg"
    outcome = lassogate("identify", pair, save(scene(), tmp_path / "wall.png"), odd, "--json")
    both, wall, missing = outcome.lines
    assert [(face["name"], face["score"] >= 0.5) for face in both["faces"]] == [("A", True), (None, False)]
    assert (outcome.status, wall["faces"], missing["file"], "error" in missing) == (0, [], str(odd), True)
    assert lassogate("identify", tmp_path / "absent.jpg", "--json").status == 1


def test_with_nobody_enrolled_everybody_is_a_stranger(lassogate, state, orl):
    (face,) = lassogate("identify", orl[0][0], "--json").json["faces"]
    assert (face["name"], face["score"]) == (None, 0)


def test_verify_accepts_only_that_person_as_the_subject(lassogate, state, orl, tmp_path):
    lassogate("enroll", "A", *orl[0][:5])
    lassogate("enroll", "B", *orl[1][:5])
    behind = save(scene((orl[2][6], 100, 60, 3), (orl[0][6], 480, 100, 1.2)), tmp_path / "behind.png")
    outcomes = [lassogate("verify", "A", photo, "--json") for photo in (orl[0][6], orl[1][6], orl[2][6], behind)]
    assert [(outcome.status, outcome.json["match"]) for outcome in outcomes] == [(0, True), *[(1, False)] * 3]


def test_a_change_of_profile_needs_no_new_enrolment(lassogate, state, orl):
    lassogate("enroll", "A", *orl[0][:5])
    (state.folder / "config.toml").write_text('[recognition]\nprofile = "classic"\n')
    lines = lassogate("identify", orl[0][4], orl[1][4], "--json").lines
    assert [line["faces"][0]["name"] for line in lines] == ["A", None]


@pytest.mark.parametrize("model", [models.MESH, models.SFACE])
@pytest.mark.parametrize("fault", ["missing", "corrupt"])
def test_a_bad_model_is_one_line_and_never_another_profile(lassogate, state, orl, own_models, model, fault):
    sface.cache_clear()
    content = (own_models / model).read_bytes()
    (own_models / model).unlink()
    if fault == "corrupt":
        (own_models / model).write_bytes(content[:5000] + bytes([content[5000] ^ 1]) + content[5001:])
    for command in (
        ["enroll", "A", orl[0][0]],
        ["identify", orl[0][0]],
        ["run", "--source", orl[0][0].parent],
    ):
        lassogate(*command).assert_one_line(1, f"{model} is {fault}")
    assert state.people.all() == []


@pytest.mark.parametrize(
    ("source", "status", "cause"),
    [
        ("absent.mp4", 1, "no camera, video or folder"),
        ("ftp://camera", 2, "rtsp"),
        (__file__, 1, "not a photo or video"),
    ],
)
def test_a_wrong_source_is_one_line(lassogate, state, source, status, cause):
    lassogate("run", "--source", source).assert_one_line(status, cause)
    assert state.events.last_seq == 0


@pytest.mark.parametrize(
    ("source", "cause"), [("picamera", "Pi camera"), ("/dev/video99", "cannot open"), ("/dev/null", "cannot open")]
)
def test_a_missing_camera_is_an_alarm_that_names_the_cause(state, monkeypatch, source, cause):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    with running(partial(run_daemon, state, Overrides(source))):
        (alarm,) = eventually(lambda: logged(state))
    assert alarm.event_type == "camera_lost" and cause in alarm.detail


def test_too_low_a_memory_limit_is_refused_with_the_numbers(lassogate, state, orl):
    (state.folder / "config.toml").write_text("[memory]\nlimit_mb = 100\n")
    lassogate("run", "--source", orl[0][0].parent).assert_one_line(1, "memory.limit_mb is 100, but the daemon needs")


def test_a_missing_state_folder_says_how_to_make_one(lassogate, tmp_path):
    lassogate("people", "list", "--state", tmp_path / "absent").assert_one_line(2, "lassogate init")
    assert not (tmp_path / "absent").exists()


def test_bench_times_each_stage(lassogate, state, orl, monkeypatch):
    monkeypatch.setattr("edge.lab.bench._SECONDS_EACH", 0)
    lassogate("enroll", "A", orl[0][0])
    report = lassogate("bench", "--json").json
    assert {"Search a frame for faces", "Classify it among 1 enrolled"} <= set(report["milliseconds"])
    assert min(report["milliseconds"].values()) > 0 and report["memory_limit_mb"] == 512
    lassogate("bench", state.folder / "config.toml").assert_one_line(1, "not an image")
