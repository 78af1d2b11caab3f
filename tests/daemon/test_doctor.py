import shutil

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from tests.brokers import eventually
from tests.scenes import alive, scene


@pytest.fixture
def doctor(lassogate, monkeypatch):
    monkeypatch.setattr("edge.daemon.doctor._EXPOSURE_SETTLES_S", 0.1)

    def run():
        outcome = lassogate("doctor", "--json")
        assert all((finding["level"] == "ok") == (finding["remedy"] is None) for finding in outcome.lines)
        assert outcome.status == any(finding["level"] == "failed" for finding in outcome.lines)
        return {each["subject"]: f"{each['level']}: {each['text']}" for each in outcome.lines}

    return run


def test_a_sound_terminal_passes_and_its_relay_stays_at_rest(doctor, site, lassogate, monkeypatch, orl):
    monkeypatch.setattr(Device, "pin_factory", MockFactory())
    (site.broker.folder / "acl").write_text("user door\ntopic write lassogate/door/#\n")
    site.broker.start("acl_file acl\n")
    site.camera.image = alive(orl[0][0])[0] // 2 + 90
    site.configure("relay = { pin = 17, active_high = true }\n[clock]\ntrust_unsynchronised = true")
    lassogate("config", "set", "mqtt.username=door")
    found = doctor()
    assert found.pop("daemon") == "warning: not running"
    assert {"camera", "light", "models", "broker", "permissions", "clock", "memory", "disk", "gpio"} <= set(found)
    assert all(text.startswith("ok") for text in found.values()), found
    assert not any(state.state for state in Device.pin_factory.pin(17).states)


def test_each_fault_is_named(doctor, site, lassogate, own_models, monkeypatch):
    site.configure("relay = { pin = 17, active_high = true }")
    lassogate("groups", "set", "staff", "--hours", "mon 08:00-09:00")
    lassogate("config", "set", "memory.limit_mb=100")
    monkeypatch.setattr("edge.devices.kernel_clock.is_synchronised", lambda: False)
    monkeypatch.setattr(Device, "pin_factory", None)
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "lgpio")
    usage = shutil.disk_usage("/")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=2**20))
    site.camera.image = scene() // 10
    found = doctor()
    for subject, cause in {
        "light": "too dark",
        "broker": "no connection",
        "gpio": "GPIO 17",
        "memory": "of its 100",
        "clock": "time server",
        "disk": "1 MB free",
    }.items():
        assert found[subject].startswith("failed") and cause in found[subject]

    site.camera.mode = "down"
    (own_models / "face_landmark.tflite").write_bytes(b"damaged")
    (site.broker.folder / "acl").write_text("topic read #\n")
    site.broker.start("acl_file acl\n")
    found = doctor()
    for subject, cause in {"camera": "cannot open", "models": "corrupt", "permissions": "refuses writing"}.items():
        assert found[subject].startswith("failed") and cause in found[subject]


def test_a_running_daemon_is_asked(doctor, site):
    (site.broker.folder / "acl").write_text("topic readwrite #\ntopic deny lassogate/door/log\n")
    with site.broker.start("acl_file acl\n").listening() as heard, site.thread(heard):
        site.camera.mode = "down"
        eventually(lambda: "camera_lost" in heard.types("event") + heard.types("alarm") or site.logged("camera_lost"))
        found = eventually(lambda: (found := doctor())["camera"].startswith("failed") and found)
    assert found["daemon"].startswith("ok") and "refuses the topic `log`" in found["delivery"]
    assert "anybody" in found["permissions"]
