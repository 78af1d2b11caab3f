"""The daemon with its pins, its commands and Home Assistant's discovery, heard through Mosquitto."""

import json
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

import jinja2
import pytest

from edge.pipeline.face_pipeline import FacePipeline
from tests.brokers import assert_documented, eventually
from tests.doors import PINS, pulses, replies, unlocks
from tests.scenes import portrait, save, scene

DOCS = Path(__file__).parents[2] / "docs"


def test_a_live_member_releases_the_relay_and_the_documented_controller(site, pins, tmp_path):
    site.configure(PINS)
    script = re.search(r"(?s)```python\n(.*?)```", (DOCS / "remote.md").read_text())[1]
    script = script.replace("front-door", "door").replace('"localhost"', f'"127.0.0.1", {site.broker.port}')
    with site.broker.start().listening() as heard, site.thread(heard) as errors:
        controller = subprocess.Popen([sys.executable, "-uc", script], cwd=site.folder, stdout=subprocess.PIPE)
        assert controller.stdout.readline() == b"listening\n" and pulses(pins(17)) == 0
        time.sleep(0.3)
        site.camera.image = site.live
        eventually(lambda: pulses(pins(17)) == 1 and pins(17).state and unlocks(heard))
        (order,) = heard.texts("door/unlock")
        for again in (order, order.replace("0.6", "9.9"), "nonsense"):
            site.publish(again, "lassogate/door/door/unlock")
        time.sleep(0.5)
        controller.kill()
    assert controller.communicate()[0] == b"unlock for 0.6 s\n" and not errors
    granted = heard.on("event")[1]
    assert (granted["event_type"], granted["live"], granted["id"]) == ("granted", True, json.loads(order[65:])["id"])
    assert [prompt["prompt"] for prompt in heard.on("prompt")] in (["turn_head", "none"], [])
    assert_documented(heard)


def test_the_inputs_work_under_lock_down_and_with_recognition_stuck(site, pins, lassogate, monkeypatch):
    site.configure(PINS)
    relay, unstuck = pins(17), threading.Event()

    def switch(pin, closed, expected):
        pins(pin).drive_low() if closed else pins(pin).drive_high()
        eventually(lambda: expected in heard.types("log"))

    with site.broker.start().listening() as heard, site.thread(heard):
        monkeypatch.setattr(FacePipeline, "see", lambda *_: unstuck.wait() and [])
        try:
            assert lassogate("send", "unlock").status == 0
            eventually(lambda: pulses(relay) == 1 and relay.state)
            assert lassogate("send", "lock-down").status == 0
            lassogate("send", "unlock").assert_one_line(1, "locked_down")
            switch(5, True, "exit_requested")
            switch(6, True, "door_opened")
            eventually(lambda: "held_open" in heard.types("alarm") and relay.state)
            switch(6, False, "door_closed")
            time.sleep(2)
            switch(6, True, "forced_open")
            switch(13, True, "tamper")
            switch(19, True, "fire")
            time.sleep(1)
            assert pulses(relay) == 3 and not relay.state
        finally:
            unstuck.set()
    assert relay.state and len(unlocks(heard)) == 1
    assert heard.on("door/state")[-1]["locked_down"] and not heard.on("door/state")[-1]["released"]
    assert_documented(heard)


def test_the_relay_is_at_rest_after_an_error_and_after_door_rest(site, pins, lassogate, monkeypatch):
    site.configure(PINS.replace("0.6", "30"))
    with site.broker.start().listening() as heard, site.thread(heard) as errors:
        lassogate("send", "unlock")
        eventually(lambda: pulses(pins(17)) == 1)
        monkeypatch.setattr(FacePipeline, "see", lambda *_: 1 / 0)
        eventually(lambda: errors, 20)
        assert pins(17).state
    pins(17).function, pins(17).state = "output", False  # as a kill would leave it
    (site.folder / "lassogate.db").write_text("damaged")
    assert lassogate("door", "rest").status == 0 and pins(17).state


@pytest.mark.parametrize("drive", [False, True])
def test_a_recording_opens_nothing_unless_told_to(site, pins, lassogate, tmp_path, drive):
    site.configure(PINS)
    for number, image in enumerate([scene()] * 8 + site.live * 3):
        save(image, tmp_path / "clip" / f"{number}.png")
    with site.broker.start().listening() as heard:
        assert lassogate("run", "--source", tmp_path / "clip", "--fps", 8, *["--drive-outputs"] * drive).status == 0
        heard.wait_for_sign_off()
    assert heard.types("log") == ["identified", "granted"]
    assert (heard.types("event").count("granted"), len(unlocks(heard)), pulses(pins(17))) == (drive,) * 3


def test_retained_replayed_late_and_bad_commands_are_refused_and_logged(site):
    good = site.command("unlock")
    bad = {
        "replayed": good,
        "late": site.command("unlock", deadline=time.time() - 1),
        "wrong_key": site.command("unlock", key="claim"),
        "bad_signature": site.command("unlock", key="unlock"),
        "oversized": site.command("remove", name="x" * 5000),
        "malformed": site.command("open"),
        "not_configured": site.command("claim", key="claim", card="1234"),
        "failed": site.command("remove", name="nobody"),
    }
    with site.broker.start().listening() as heard:
        with site.thread(heard):
            site.publish(good)
            site.publish(site.command("unlock"), retain=True)
            eventually(lambda: len(replies(heard)) == 2 and unlocks(heard))
        with site.thread(heard):
            eventually(lambda: len(replies(heard)) == 3)
            for count, message in enumerate(bad.values(), start=4):
                site.publish(message)
                eventually(lambda count=count: len(replies(heard)) == count)
            for _ in range(60):
                site.publish(b"\xff")
            site.publish(site.command("status"))
            assert eventually(lambda: replies(heard)[-1].get("status"))["commands_refused"] == 69
    reasons = [event.reason for event in site.logged("command_refused")]
    assert reasons == ["retained", "retained", *bad, *["bad_signature"] * 28]
    assert len(unlocks(heard)) == len(site.logged("granted")) == 1


def test_enrolling_at_the_camera_a_networked_reader_and_removal(site, lassogate, orl):
    site.configure(factors="face+card")
    name = "Zoë =1+1"
    with site.broker.start().listening() as heard, site.thread(heard):
        site.camera.image = portrait(orl[4][7])
        lassogate("send", "enroll", name).assert_one_line(1, "enrolled as 'A'")
        site.camera.image = portrait(orl[1][3])
        eventually(lambda: "unknown" in heard.types("event"))
        assert lassogate("send", "enroll", name, "--json").json["added"] >= 1
        eventually(
            lambda: ("identified", name) in [(event["event_type"], event["name"]) for event in heard.on("event")]
        )
        assert lassogate("send", "remove", name).status == 0
        assert [person["name"] for person in lassogate("people", "list", "--json").json] == ["A"]
        lassogate("cards", "add", "A", "0012345678")
        site.come_again()
        eventually(lambda: heard.on("prompt")[-1]["prompt"] == "present_card")
        assert not unlocks(heard) and lassogate("send", "claim", "0012345678").status == 0
        eventually(lambda: unlocks(heard))
    assert not any(b"0012345678" in path.read_bytes() for path in site.folder.glob("lassogate.db*"))
    assert_documented(heard)


def test_commands_are_off_until_a_key_is_set_and_keys_must_differ(site, lassogate, monkeypatch):
    monkeypatch.setattr("edge.cli.send._PATIENCE_S", 1)
    config = site.folder / "config.toml"
    settings = config.read_text()
    config.write_text(settings.replace("claim.key", "unlock.key"))
    lassogate("run").assert_one_line(2, "must all differ")
    config.write_text(re.sub(r"(admin|claim)_key_file.*", "", settings))
    with site.broker.start().listening() as heard, site.thread(heard):
        lassogate("send", "unlock", "--key-file", site.folder / "admin.key").assert_one_line(1, "no reply")
        lassogate("send", "unlock", "--key-file", config).assert_one_line(2, "32 to 256")
    assert not site.logged()


@pytest.mark.parametrize("snapshots", [False, True])
def test_home_assistant_gets_one_device_with_access_apart_from_sightings(site, pins, snapshots):
    site.configure(PINS + "[home_assistant]\nsnapshots = true" * snapshots)
    site.camera.image = site.live

    def discoveries():
        return [m.payload for m in heard if m.topic == "homeassistant/device/lassogate-door/config"]

    with site.broker.start().listening() as heard, site.thread(heard):
        eventually(lambda: "granted" in heard.types("event"))
        site.publish("online", "homeassistant/status")
        eventually(lambda: len(discoveries()) == 2)
    device = json.loads(discoveries()[0])
    assert set(device) == {"device", "origin", "availability_topic", "components"}
    assert ("snapshot" in device["components"]) == any(m.payload[:2] == b"\xff\xd8" for m in heard) == snapshots

    def states(key):
        part = device["components"][key]
        template = jinja2.Template(part["value_template"], undefined=jinja2.StrictUndefined)
        texts = [message.payload.decode() for message in heard if message.topic == part["state_topic"]]
        return [state for text in texts if (state := template.render(value=text, value_json=json.loads(text)))]

    shown = {key: states(key) for key in device["components"].keys() - {"snapshot"}}
    assert [json.loads(*shown[key])["event_type"] for key in ("access", "sighting")] == ["granted", "identified"]
    assert shown["released"][:2] == ["OFF", "ON"] and shown["camera"][0] == "OFF" and shown["people"][0] == "1"


def test_the_documented_acl_lets_each_party_do_its_job_and_no_more(site, lassogate, tmp_path):
    acl = re.search(r"(?s)```text\n(user .*?)```", (DOCS / "remote.md").read_text())[1]
    (site.broker.folder / "acl").write_text("topic read #\n" + acl.replace("front-door", "door"))
    site.configure(factors="face+card")

    def as_user(name):
        return site.broker.url.replace("//", f"//{name}@")

    with site.broker.start("acl_file acl\n").listening() as heard, site.thread(heard, broker=as_user("terminal")):
        assert lassogate("send", "claim", "1234", "--broker", as_user("reader")).status == 0
        assert lassogate("send", "unlock", "--broker", as_user("admin")).status == 0
        for user in ("reader", "admin", "controller", "homeassistant"):
            site.publish('{"event_type": "granted"}', "lassogate/door/event", auth={"username": user})
        eventually(lambda: unlocks(heard) and len(heard.on("log")) == 2)
    assert all("seq" in event for event in heard.on("event")) and any("config" in message.topic for message in heard)
