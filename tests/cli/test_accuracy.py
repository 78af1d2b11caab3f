import csv
import shutil

import numpy as np
import PIL.Image
import pytest

from edge.gallery.engine import Engine
from edge.gallery.loader import GalleryLoader
from edge.gallery.memory import Budget
from edge.lab.sample_faces import sample_faces
from edge.recognition.profile import Profile
from edge.recognition.settings import PROFILES, ChannelSettings
from edge.site.state import State
from edge.vision import models
from tests.scenes import portrait, save
from tools.degradations import paint


@pytest.fixture
def protocol(tmp_path, orl):
    rows = [("role", "person", "path")]
    for index, photos in enumerate(orl[:6]):
        for number, photo in enumerate(photos[:8]):
            role = "stranger" if index >= 3 else "enrol" if number < 5 else "probe"
            rows.append((role, f"<b>{index}", f"{index}-{number}.pgm"))
            shutil.copy(photo, tmp_path / rows[-1][2])
    PIL.Image.new("L", (99, 99)).save(tmp_path / "wall.png")
    return [*rows, ("probe", "<b>0", "wall.png")]


def written(rows, path, delimiter=",", encoding="utf-8"):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return path


def names(outcome):
    return [line["faces"][0]["name"] for line in outcome.lines]


def people_folder(folder, people, count):
    for index, photos in enumerate(people):
        (folder / f"p{index}").mkdir(parents=True)
        for photo in photos[:count]:
            shutil.copy(photo, folder / f"p{index}")
    return folder


@pytest.mark.parametrize("channels", [*PROFILES.values(), [ChannelSettings(feature="random")]])
def test_the_shipped_thresholds_belong_to_the_shipped_arrays(channels):
    profile = Profile(channels)
    assert profile.calibration and profile.limits


def test_a_protocol_counts_a_faceless_probe_as_a_miss_and_reports(lassogate, protocol, tmp_path):
    source = written(protocol, tmp_path / "<script>.csv")
    result = lassogate("evaluate", source, "--json", "--report", tmp_path / "report.html").json
    assert (result["people"], result["probes"], result["strangers"], result["rank1"]) == (3, 10, 24, 0.9)
    assert [result[rate]["count"] for rate in ("tpir", "fpir", "misnamed", "no_face")] == [9, 0, 0, 1]
    assert result["tpir_at_fpir"] == {"0.1": 0.9} and result["eer"] < 0.02
    page = (tmp_path / "report.html").read_text()
    assert page.count("<svg") == 2 and not any(text in page for text in ("<script", "src=", "href="))


def test_a_protocol_from_a_spreadsheet_reads_the_same(lassogate, protocol, tmp_path):
    rows = [("Trial",)] + [(role.upper(), f" {person} ", path, "") for role, person, path in protocol] + [("",) * 4]
    assert lassogate("evaluate", written(rows, tmp_path / "p.csv", ";", "utf-8-sig"), "--json").json["rank1"] == 0.9


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (("test", "x", "wall.png"), "line 51: the role is 'test'"),
        (("probe", "<b>0", "absent.png"), "line 51: there is no file"),
        (("probe", "x", "wall.png"), "no photo to enrol"),
        (("stranger", "<b>0", "wall.png"), "both enrolled and a stranger"),
    ],
)
def test_a_wrong_protocol_is_one_line(lassogate, protocol, tmp_path, row, cause):
    lassogate("evaluate", written([*protocol, row], tmp_path / "p.csv")).assert_one_line(2, cause)


@pytest.mark.parametrize(
    "options", ["", "--features classic", "--aligned --dim 60", "--aligned --features random --classifier nearest"]
)
def test_a_folder_is_split_and_members_stand_in_for_strangers(lassogate, orl, tmp_path, options):
    folder = people_folder(tmp_path / "people", orl[:5], 8)
    result = lassogate("evaluate", folder, "--train", "5", "--json", *options.split()).json
    assert (result["samples"], result["probes"], result["strangers"]) == (25, 15, 15)
    assert result["rank1"] > 0.8 and result["calibrated"] == ("--aligned" not in options)


def test_the_sparse_error_model_sees_past_a_block(lassogate, tmp_path):
    people = [photos for photos in sample_faces().values() if len(photos) >= 7]
    folder, rng = people_folder(tmp_path / "people", people, 7), np.random.default_rng(0)
    for index, photos in enumerate(people):
        for photo in photos[5:7]:
            image, (y, x) = np.array(PIL.Image.open(photo)), rng.integers(45, size=2)
            image[y : y + 50, x : x + 46] = 0
            PIL.Image.fromarray(image).save(folder / f"p{index}" / photo.name)

    def rank1(sparse_error):
        config = tmp_path / "config.toml"
        config.write_text(f'[[recognition.channels]]\nfeature = "downsample"\nsparse_error = {sparse_error}\n')
        return lassogate("evaluate", folder, "--aligned", "--train", "5", "--config", config, "--json").json["rank1"]

    assert rank1("true") > rank1("false") + 0.1


def test_each_security_level_raises_the_threshold(lassogate, state, orl):
    lassogate("enroll", "A", *orl[0][:5])
    scores = []
    for level in ("standard", "high", "highest"):
        (state.folder / "config.toml").write_text(f'[recognition]\nsecurity = "{level}"\n')
        scores.append(lassogate("identify", orl[0][6], "--json").json["faces"][0]["score"])
    odds = np.divide(scores, np.subtract(1, scores))
    assert odds[:-1] / odds[1:] == pytest.approx([2, 2], rel=0.2)


def test_look_alike_members_tighten_the_threshold_by_themselves_within_a_bound(lassogate, state, engine, orl):
    def threshold():
        return GalleryLoader(state, state.config, engine.profile).recogniser().threshold

    shipped = engine.profile.calibration
    for name, photos in (("A", orl[0][:4]), ("B", orl[1][:4])):
        lassogate("enroll", name, *photos)
    assert threshold() == shipped.threshold
    lassogate("enroll", "A's twin", *orl[0][4:8], "--force")
    assert threshold() == pytest.approx(shipped.threshold + 1.5 * shipped.tenfold)
    assert names(lassogate("identify", orl[1][6], "--json")) == ["B"]
    lassogate("people", "remove", "A's twin")
    assert threshold() == shipped.threshold


def test_a_non_member_who_would_pass_tightens_it_and_nothing_loosens_the_default(lassogate, state, orl, tmp_path):
    lassogate("enroll", "A", *orl[0][:5])
    lassogate("calibrate").assert_one_line(1, "needs 2 people")
    others = people_folder(tmp_path / "others", orl[1:6], 8)
    mild = lassogate("calibrate", others, "--json").json
    assert mild["threshold_after"] >= mild["threshold_before"] and mild["non_member_trials"] == 40
    shutil.copy(orl[0][6], others / "look-alike.pgm")
    strict = lassogate("calibrate", others, "--json").json
    assert strict["rate_before"] > 0.02 > 0.001 >= strict["rate_after"]
    assert strict["named_before"] == [str(others / "look-alike.pgm")]
    assert names(lassogate("identify", orl[0][6], "--json")) == [None]


OWN_NETWORK = 'feature = "learned"\nnetwork = "net.onnx"\nnetwork_input = "bytes"'


def use_channel(state, channel):
    (state.folder / "net.onnx").symlink_to(models.folder() / models.ORIGINALS[models.SFACE])
    (state.folder / "config.toml").write_text(f"[[recognition.channels]]\n{channel}\n")


@pytest.mark.parametrize("channel", ['feature = "constraint"', OWN_NETWORK])
def test_other_channels_name_nobody_until_calibrated(lassogate, state, orl, tmp_path, channel):
    use_channel(state, channel)
    lassogate("enroll", "A", orl[0][0])
    lassogate("enroll", "B", orl[1][0])
    (face,) = lassogate("identify", orl[0][0], "--json").json["faces"]
    assert (face["name"], face["reason"]) == (None, "uncalibrated")
    lassogate("calibrate").assert_one_line(1, "needs 5 people")
    assert lassogate("calibrate", people_folder(tmp_path / "others", orl[3:8], 8)).status == 0
    assert names(lassogate("identify", orl[0][0], orl[2][0], "--json")) == ["A", None]


def test_a_users_own_network_gets_the_checks_of_enrolment_covered_faces_and_a_memory_estimate(
    lassogate, state, engine, orl, tmp_path
):
    use_channel(state, OWN_NETWORK)
    assert "unlike this person's other photos" in lassogate("enroll", "A", *orl[0][:4], orl[1][0]).err
    assert "enrolled as 'A'" in lassogate("enroll", "B", orl[0][5]).err
    assert lassogate("calibrate", people_folder(tmp_path / "others", orl[2:], 8)).status == 0
    masked = [save(with_mask(engine, photos[6]), tmp_path / f"{number}.png") for number, photos in enumerate(orl[:2])]
    assert names(lassogate("identify", *masked, "--json")) == ["A", None]
    own = Engine.of(State(state.folder)).profile
    assert Budget(512, own).needed_mb(0, 0) > Budget(512, engine.profile).needed_mb(0, 0) + 39


def with_mask(engine, photo):
    image = portrait(photo)
    paint(image, *engine.landmarker.find(image), "mask", np.random.default_rng(0))
    return image


def test_one_photo_each_names_nearly_every_member_and_no_stranger(lassogate, state, orl, tmp_path):
    members, strangers = orl[::2], orl[1::2]
    assert lassogate("import", people_folder(tmp_path / "people", members, 1)).status == 0
    expected = [f"p{index}" for index, photos in enumerate(members) for _ in photos[1:]]
    found = names(lassogate("identify", *(photo for photos in members for photo in photos[1:]), "--json"))
    assert all(name in (None, right) for name, right in zip(found, expected, strict=True))
    assert found.count(None) <= 0.03 * len(found)
    assert not any(names(lassogate("identify", *(photo for photos in strangers for photo in photos), "--json")))


def test_masked_members_are_found_and_named_and_masked_strangers_are_not(lassogate, state, engine, orl, tmp_path):
    assert lassogate("import", people_folder(tmp_path / "people", orl[:8], 5)).status == 0
    masked = [save(with_mask(engine, photos[6]), tmp_path / f"{number}.png") for number, photos in enumerate(orl)]
    found = [
        line["faces"][0]["name"] if line["faces"] else None for line in lassogate("identify", *masked, "--json").lines
    ]
    assert sum(name == f"p{index}" for index, name in enumerate(found[:8])) >= 7 and not any(found[8:])


def test_a_file_that_is_no_network_is_one_line(lassogate, state, orl):
    config = '[[recognition.channels]]\nfeature = "learned"\nnetwork = "config.toml"\nnetwork_input = "bytes"\n'
    (state.folder / "config.toml").write_text(config)
    lassogate("identify", orl[0][0]).assert_one_line(1, "not an ONNX network")


@pytest.mark.parametrize(
    ("name", "features", "tpir", "fpir"),
    [("lfw", "fused", 0.99, 0), ("nuaa-b", "fused", 0.98, 0), ("orl", "classic", 0.9, 0)],
)
def test_the_protocols_keep_their_targets(lassogate, data, name, features, tpir, fpir):
    result = lassogate("evaluate", data / "protocols" / f"{name}.csv", "--features", features, "--json").json
    assert result["tpir"]["rate"] >= tpir and result["fpir"]["rate"] <= fpir
