import shutil
import subprocess
import sys

import numpy as np
import PIL.Image
import pytest

from edge.gallery.stills import central_face
from edge.recognition.gallery import Gallery
from edge.recognition.profile import Profile
from edge.recognition.refinement import moved, refined
from edge.recognition.settings import SUBSPACES, ChannelSettings
from tests.scenes import portrait, save, scene
from tools.rig import logged


@pytest.fixture(scope="module")
def people(orl, tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    for photos in orl[:8]:
        shutil.copytree(photos[0].parent, folder / photos[0].parent.name)
    return folder


@pytest.mark.parametrize(
    "options",
    [
        *(f"--features {name} --classifier {('nearest', 'src')[index % 2]}" for index, name in enumerate(SUBSPACES)),
        *("--features quotient", "--features classic_quotient", "--features relit --train 4"),
        *("--sampling decimate", "--lighting local", "--sparse-error --dim 120", "--refine --dim 60"),
        "--features classic --fusion concatenation",
    ],
)
def test_each_method_can_be_evaluated(lassogate, people, options):
    outcome = lassogate("evaluate", people, "--aligned", "--train", 5, "--json", *options.split())
    assert outcome.json["rank1"] > 0.6


@pytest.mark.parametrize("feature", ["lda", "kpca", "relit"])
def test_a_fitted_channel_names_a_later_person_in_a_daemon_without_the_lab_extra(
    lassogate, state, people, orl, tmp_path, feature
):
    lassogate("import", people)
    (state.folder / "config.toml").write_text(f'[[recognition.channels]]\nfeature = "{feature}"')
    lassogate("identify", orl[0][0]).assert_one_line(2, "run `lassogate fit`")
    assert lassogate("fit", *[people] * (feature == "kpca")).status == 0
    assert not any(b"NUMPY" in path.read_bytes() for path in state.folder.glob("lassogate.db*"))
    photo = save(portrait(orl[9][0]), tmp_path / "frames" / "0.png")
    shutil.copy(photo, photo.with_name("1.png"))
    assert lassogate("calibrate").status == lassogate("enroll", "Later", photo).status == 0
    program = "import sys; sys.modules.update(sklearn=None, scipy=None); from edge.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", program, "run", "--source", photo.parent], check=True)
    assert [event.name for event in logged(state)] == ["Later"]


def test_fitting_says_what_it_lacks(lassogate, state, people):
    lassogate("fit").assert_one_line(2, "no configured channel needs fitting")
    (state.folder / "config.toml").write_text('[[recognition.channels]]\nfeature = "pca"')
    lassogate("fit").assert_one_line(2, "no faces")
    lassogate("evaluate", people, "--aligned", "--features", "lda", "--dim", 8).assert_one_line(2, "at most 7")
    lassogate("evaluate", people, "--features", "pca", "--sampling", "random").assert_one_line(2, "does not apply")


def test_refinement_undoes_an_error_of_the_landmarks(engine, orl):
    profile = Profile([ChannelSettings(feature="downsample")], fitted=False)
    channel, faces = profile.main_channel, [central_face(photos[0], engine.landmarker) for photos in orl[:6]]
    gallery = Gallery(profile, list("ABCDEF"), {channel: np.array([channel.describe(face) for face in faces])})
    astray = moved(faces[2], [4, -3, 2, 2])
    better = refined(astray, channel, gallery, gallery.weigh(profile.describe(astray)))
    before, after = (np.linalg.norm(channel.describe(face) - channel.describe(faces[2])) for face in (astray, better))
    assert after < before / 4


def test_explain_draws_and_says_why(lassogate, state, orl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "nobody is enrolled" in lassogate("explain", orl[0][6], "-o", "a.png").out
    lassogate("enroll", "李明", *orl[0][:5])
    lassogate("enroll", "B", *orl[1][:5])
    (state.folder / "config.toml").write_text('[door]\nfactors = "face"')
    said = lassogate("explain", save(portrait(orl[0][6]), tmp_path / "visit.png")).out
    assert said.startswith("Named: 李明") and "deny them now: not_allowed" in said and "SCI" in said
    assert "nobody enrolled is alike enough" in lassogate("explain", orl[2][0], "-o", "a.png").out
    with PIL.Image.open("visit-explained.png") as picture:
        assert (0x17, 0x69, 0xC2) in {colour for _, colour in picture.getcolors(10**6)}
    lassogate("explain", "visit.png", "-o", "visit.png").assert_one_line(2, "not the photo itself")
    lassogate("explain", save(scene(), tmp_path / "empty.png")).assert_one_line(1, "no face found")
