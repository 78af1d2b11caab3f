import re
from pathlib import Path

import pytest

from edge.config.settings import Config, load_config
from edge.site.state import create_state

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[memory]\nlimit_md = 300", "unknown key `limit_md` in `memory`; did you mean `limit_mb`?"),
        ("[camra]", "did you mean `camera`?"),
        ("[camera]\ndevice = 'door'", "another table"),
        ("[door]", 'needs factors = "face" or'),
        ("[door]\nfactors = 'card'", "door.factors"),
        ("[door]\nfactors = 'face'\nrelay = {pin = 4}", "missing key `active_high` in `door.relay`"),
        ("[door]\nfactors = 'face'\nreader = '/dev/input/event0'", "a face alone let in"),
        (
            "[door]\nfactors = 'face'\nrelay = {pin = 4, active_high = true}\nfire = {pin = 4, active_when = 'open'}",
            "GPIO 4 is used twice",
        ),
        ("[liveness]\ncues = []", "unknown key `cues`"),
        ("camera.zone = [0.8, 0, 0.2, 1]", "left, top, right, bottom"),
        ("[clock]\ntime_zone = 'Europe'", "no time zone 'Europe'"),
        ("[home_assistant]\nprefix = 'a/#'", "starts topics"),
        ("[camera]\nfps = 'fast'", "camera.fps"),
        ("[camera]\nfps = nan", "camera.fps"),
        ("[recognition]\nprofile = 'best'", "recognition.profile"),
        ("[[recognition.channels]]\nfeature = 'learned'\ndim = 64", "`dim` does not apply"),
        ("device = 'a/#'", "part of each topic"),
        ("device = door", "line 1"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * 2**21, "larger than 1 MB"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_one_line_that_names_it(lassogate, state, text, cause):
    (state.folder / "config.toml").write_text(text)
    lassogate("people", "list").assert_one_line(2, cause)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "config.toml").write_bytes(b'\xef\xbb\xbfdevice = "x"\r\n[mqtt]\r\npassword_file = "pw"\r\n')
    config = load_config(tmp_path / "config.toml")
    assert (config.device, config.mqtt.password_file) == ("x", str(tmp_path / "pw"))


def test_the_templates_commented_settings_are_the_defaults(tmp_path):
    path = create_state(tmp_path, "fused")
    assert load_config(path).door is None
    path.write_text(re.sub(r"(?m)^# (\w+ = |\[door)", r"\1", path.read_text()))
    config = load_config(path)
    for table in ("camera", "recognition", "memory", "liveness", "home_assistant"):
        assert getattr(config, table) == getattr(Config(), table)
    assert config.door.needs_card


def test_every_documented_example_loads(tmp_path):
    examples = [block for page in DOCS.glob("*.md") for block in re.findall(r"(?s)```toml\n(.*?)```", page.read_text())]
    assert len(examples) >= 3
    for example in examples:
        (tmp_path / "config.toml").write_text(example)
        assert load_config(tmp_path / "config.toml") != Config()


def test_settings_change_together_or_not_at_all_and_comments_stay(lassogate, tmp_path):
    path = create_state(tmp_path, "fused")
    original = path.read_text()

    def config(*arguments):
        return lassogate("config", *arguments, "--state", tmp_path)

    config("set", "door.factors=face", "door.relay.pin=4").assert_one_line(2, "missing key `active_high`")
    config("set", "device.name=x").assert_one_line(2, "not a table")
    config("set", "camera.fps").assert_one_line(2, "KEY=VALUE")
    config("unset", "camera.fsp").assert_one_line(2, "is not set")
    assert path.read_text() == original
    url = 'rtsp://u:p=#"@cam/1?a=b'
    settings = ["door.factors=face", "door.relay.pin=4", "door.relay.active_high=false", "camera.zone=[0,0,0.5,1]"]
    assert config("set", *settings, f"camera.source={url}").status == 0
    loaded = load_config(path)
    assert (loaded.door.relay.active_high, loaded.camera.zone, loaded.camera.source) == (False, (0, 0, 0.5, 1), url)
    assert set(original.splitlines()) <= set(path.read_text().splitlines())
    assert config("unset", "door").status == 0 and load_config(path).door is None
