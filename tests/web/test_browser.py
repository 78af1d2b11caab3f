import json
import os
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from edge.devices.embedded_broker import free_port
from tests.brokers import eventually, require_tool
from tests.rosters import NAMES
from tests.scenes import NetworkCamera, alive, portrait, save, scene
from tests.web.conftest import PASSWORD
from tests.web.test_guard import answers

CHROMIUM = shutil.which("chromium")
QUIET = ["--no-sandbox", "--disable-background-networking", "--disable-component-update"]
NAME = "Zoë <b>李明</b> a/b+#"


@pytest.fixture
def phone():
    require_tool(CHROMIUM, "Chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser.new_context(viewport={"width": 360, "height": 740})
        browser.close()


def test_from_init_to_a_grant(lassogate, phone, spoof_stand_ins, orl, broker, tmp_path, monkeypatch):
    def look_at(name):
        """With LASSOGATE_SCREENSHOTS set to a folder, it is also saved there."""
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 740})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, name
            if folder := os.environ.get("LASSOGATE_SCREENSHOTS"):
                page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=True)

    def daemon(*options):
        return subprocess.Popen([sys.executable, "-m", "edge", "run", *options])

    monkeypatch.setenv("LASSOGATE_STATE", str(tmp_path / "state"))
    port, faults, requested = free_port(), [], set()
    url, page = f"http://127.0.0.1:{port}", phone.new_page()
    phone.on("request", lambda request: requested.add(request.url))
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on("dialog", lambda dialog: dialog.accept())
    live = alive(orl[4][6])
    assert lassogate("init").status == lassogate("console", "password", typed=PASSWORD).status == 0

    with NetworkCamera(fps=15) as camera, broker.start().listening() as heard:
        settings = [f"camera.source={camera.url}", f"console.port={port}", f"mqtt.url={broker.url}", "device=door"]
        lassogate("config", "set", *settings, "door.factors=face", "clock.trust_unsynchronised=true")
        running = daemon()
        try:
            eventually(lambda: answers(port), 240)
            page.goto(url)
            page.get_by_label("Password").fill(PASSWORD)
            look_at("sign-in")
            page.keyboard.press("Enter")
            camera.image = scene((orl[4][6], 250, 150, 2)) // 2
            expect(page.locator(".faces")).to_contain_text("nobody enrolled is alike enough")
            look_at("live")

            page.get_by_role("link", name="Rules").click()
            page.locator("form:has([name=is_new]) [name=name]").fill("Staff")
            page.get_by_label("Hours").fill("always")
            page.get_by_text("Save group").click()
            expect(page.get_by_role("alert")).to_contain_text("Cannot read the hours")
            page.get_by_label("Hours").fill("daily 00:00-24:00")
            page.get_by_text("Save group").click()
            expect(page.get_by_role("status")).to_have_text("Saved Staff.")
            look_at("rules")

            camera.image = portrait(orl[4][0])
            page.goto(f"{url}/enrol")
            page.get_by_label("Name").fill(NAME)
            page.get_by_label("Staff").check()
            page.get_by_label("They agree").check()
            page.get_by_text("Enrol from the camera").click()
            expect(page.locator("progress")).to_be_visible()
            look_at("enrol")
            expect(page.locator("h1")).to_have_text(NAME)
            camera.image, faces = scene(), page.locator(".thumbnails img").count()
            page.get_by_text("Add faces", exact=True).click()
            page.locator("[name=files]").set_input_files(orl[4][1:5])
            page.get_by_text("Enrol from photos").click()
            expect(page.locator(".thumbnails img")).to_have_count(faces + 4)
            expect(page.locator("[name=consent]")).to_have_value("confirmed in the console")
            look_at("person")

            (tmp_path / "roster.csv").write_text("\n".join(["Name;Group", *(f"{name};Staff" for name in NAMES[:8])]))
            page.goto(f"{url}/roster")
            page.get_by_label("CSV file").set_input_files(tmp_path / "roster.csv")
            page.get_by_role("button", name="Import").click()
            expect(page.get_by_role("status")).to_contain_text("8 new")
            look_at("roster")
            page.goto(f"{url}/people")
            expect(page.locator(".people a")).to_have_text(sorted([NAME, *NAMES[:8]]))
            for name in ("people", "changes", "health"):
                page.goto(f"{url}/{name}")
                look_at(name)

            page.get_by_text("Make a kiosk link").click()
            link = page.locator(".answer p").last.inner_text()
            page.get_by_text("Sign out").click()
            page.wait_for_url("**/sign-in")
            page.goto(link)
            camera.image = live[0]
            expect(page.locator("h1")).to_have_text("Please move your head a little")
            camera.image = live
            expect(page.locator("h1")).to_have_text(f"Welcome, {NAME}")
            look_at("kiosk")
        finally:
            running.terminate()
        assert running.wait() == 0
        expect(page.locator("h1")).to_have_text("Out of service")

        for number, frame in enumerate(live * 3):
            save(frame, tmp_path / "clip" / f"{number}.png")
        assert daemon("--source", tmp_path / "clip", "--fps", "10").wait() == 0
        heard.wait_for_sign_off(2)
    grants = [(event["name"], event["replay"]) for event in heard.on("log") if event["event_type"] == "granted"]
    assert grants == [(NAME, False), (NAME, True)]
    assert json.loads(lassogate("people", "show", NAME, "--json").out)["last_seen"]
    assert not faults and all(each.startswith((url, "data:")) for each in requested)
