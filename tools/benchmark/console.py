"""The console and `events` on a large store, and what the console costs the door."""

import compileall
import http.client
import random
import re
import shutil
import ssl
import statistics
import subprocess
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlencode

import psutil

import edge
from edge.access.events import Event, EventType, rfc3339
from edge.access.schedule import Group
from edge.config.editing import edit_config
from edge.daemon.vitals import vitals_of
from edge.devices.embedded_broker import free_port
from edge.site.state import CERTIFICATE_FILE, State
from edge.web.access import set_password
from edge.web.certificate import ensure_certificate
from tools.benchmark import site
from tools.benchmark.faces import clip, speaker_clips
from tools.benchmark.workshop import COMMAND, Workshop
from tools.rig import DOOR

_PEOPLE, _EVENTS, _PASSWORD = 10_000, 1_000_000, "a benchmark's password"
_FIRST_DAY = datetime(2025, 1, 1, tzinfo=UTC)
_KINDS = {
    EventType.IDENTIFIED: 45,
    EventType.GRANTED: 40,
    EventType.UNKNOWN: 10,
    EventType.DENIED: 5,
    EventType.FIRE: 0.001,
}
_BUSY, _RARE = "Synthetic 0", "Synthetic 9999"  # the first is in a third of the events, as in a household
_FILTERS = [
    {"type": kind, "name": name, **days}
    for kind in ("", "granted", "fire", "tamper")
    for name in ("", _BUSY, _RARE)
    for days in ({}, {"until": "2025-01-02"}, {"since": "2025-06-01", "until": "2025-06-01"}, {"since": "2030-01-01"})
]


class _Browser:
    def __init__(self, state: State) -> None:
        trust = ssl.create_default_context(cafile=state.folder / CERTIFICATE_FILE)
        self._connection = http.client.HTTPSConnection("localhost", state.config.console.port, context=trust)
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        self._connection.request("POST", "/sign-in", urlencode({"password": _PASSWORD}), form)
        (answer := self._connection.getresponse()).read()
        self._cookie = {"Cookie": answer.headers["Set-Cookie"].partition(";")[0]}

    def ask(self, url: str) -> None:
        self._connection.request("GET", url, headers=self._cookie)

    def seconds_for(self, url: str) -> float:
        started = time.monotonic()
        self.ask(url)
        (answer := self._connection.getresponse()).read()
        assert answer.status == 200, url
        return time.monotonic() - started


def _large_state(workshop: Workshop) -> State:
    original, copy = workshop.scratch / "busy-site", workshop.scratch / "state"
    if not original.exists():
        state, rng = workshop.state(_PEOPLE, DOOR), random.Random(0)
        people, admin = state.people.all(), state.admin()
        with state.database.transaction():
            groups = [
                admin.set_group(Group(f"Group {n}", ("mon-fri 08:00-18:00",), False, None)).name for n in range(50)
            ]
            for number, person in enumerate(people):
                admin.add_card(admin.set_terms(replace(person, groups=(rng.choice(groups),))), f"{number:08}")
        for first in range(0, _EVENTS, 10_000):
            batch = []
            for number, kind in enumerate(rng.choices(list(_KINDS), list(_KINDS.values()), k=10_000), first):
                person, moment = (
                    people[0] if rng.random() < 0.35 else rng.choice(people),
                    _FIRST_DAY + timedelta(minutes=number),
                )
                event = Event(id=str(uuid.uuid4()), time=rfc3339(moment), device="door", event_type=kind, score=0.9)
                is_nameless = kind in (EventType.UNKNOWN, EventType.FIRE)
                batch.append(event if is_nameless else replace(event, name=person.name, person_id=person.id))
            state.events.append(*batch)
        state.database.close()
        state.folder.rename(original)
    shutil.rmtree(copy, ignore_errors=True)
    return State(shutil.copytree(original, copy))


@contextmanager
def _door(workshop: Workshop, state: State) -> Iterator[tuple[State, psutil.Process]]:
    """With somebody before its 720p camera. The console is to use TLS, but has no password yet."""
    compileall.compile_dir(Path(edge.__file__).parent, quiet=1)  # as pip does on installing
    ensure_certificate(state)
    with site.camera(clip(speaker_clips(workshop)[1], 1280, 720)) as url:
        edit_config(
            state.config_path,
            {"camera.source": url, "console.port": free_port(), "console.cert_file": CERTIFICATE_FILE},
        )
        with site.daemon(state) as daemon:
            site.seconds_until(lambda: (vitals := vitals_of(state.folder)) and vitals.status["frames"] > 100)
            yield State(state.folder), psutil.Process(daemon.pid)


def _open_console(state: State) -> _Browser:
    set_password(state, _PASSWORD)
    site.seconds_until(lambda: site.answers(state.config.console.port))
    return _Browser(state)


def _pages(state: State) -> list[str]:
    person = f"/people/{state.people.require(_BUSY).id}"
    lists = ["/people", "/people?q=nobody", "/people?q=Group+7", "/people?start=9900", "/events?type=alarms"]
    others = [
        "/",
        "/live",
        person,
        "/enrol",
        "/roster",
        "/rules",
        "/changes",
        "/changes?before=99",
        "/health",
        "/kiosk",
    ]
    return [*lists, *others, *(f"/events?{urlencode(each)}" for each in _FILTERS)]


def _summary(seconds: dict[str, float]) -> str:
    worst = max(seconds, key=seconds.__getitem__)
    median_ms, worst_ms = 1e3 * statistics.median(seconds.values()), 1e3 * seconds[worst]
    return f"median {median_ms:.0f} ms of {len(seconds)}; slowest {worst_ms:.0f} ms, {worst}"


def _command_seconds(state: State, *arguments: object, typed: str = "") -> float:
    started, command = time.monotonic(), [*COMMAND, *map(str, arguments), "--state", str(state.folder)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, input=typed.encode())
    return time.monotonic() - started


def answers(workshop: Workshop) -> Iterator[str]:
    """Each is asked once, so nothing has been kept from an earlier answer."""
    with _door(workshop, _large_state(workshop)) as (state, _):
        browser = _open_console(state)
        yield f"console pages: {_summary({url: browser.seconds_for(url) for url in _pages(state)})}"
        queries = [[f"--{key}={value}" for key, value in each.items() if value] for each in _FILTERS]
        seconds = {" ".join(query): _command_seconds(state, "events", *query) for query in [*queries, ["--alarms"]]}
        yield f"`lassogate events`, from its start: {_summary(seconds)}"
        roster, backup = workshop.scratch / "roster.csv", workshop.scratch / "backup"
        size_mb = state.database.path.stat().st_size / 2**20
        jobs: dict[str, list[object]] = {
            "roster export": ["roster", "export", roster],
            "roster import, dry": ["roster", "import", roster, "--dry-run"],
            f"backup of {size_mb:,.0f} MB": ["backup", backup],
            "erasing one person": ["people", "erase", _RARE],
        }
        for label, arguments in jobs.items():
            yield f"{label}: {_command_seconds(state, *arguments, typed=_PASSWORD):.1f} s"
    state.database.close()
    shutil.rmtree(state.folder)
    yield f"restore: {_command_seconds(state, 'restore', backup, typed=_PASSWORD):.1f} s"
    backup.unlink()


def cost(workshop: Workshop) -> Iterator[str]:
    def pace(seconds: float = 8) -> str:
        time.sleep(seconds)
        vitals = vitals_of(state.folder)
        assert vitals
        return f"{vitals.status['fps']} fps, {vitals.status['latency_ms']} ms a frame"

    def peak_mb() -> float:
        return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())[0]) / 1024

    def browse(urls: list[str], pause_s: float) -> None:
        browser = _Browser(state)
        while not done.wait(pause_s):
            browser.seconds_for(random.choice(urls))

    with _door(workshop, _large_state(workshop)) as (state, daemon):
        yield f"console off: {pace()}"
        before_mb = daemon.memory_info().rss / 2**20
        Path(f"/proc/{daemon.pid}/clear_refs").write_text("5")  # the peak counts from here
        browser = _open_console(state)
        for url in _pages(state):
            browser.seconds_for(url)
        yield f"after signing in and opening every page, the peak is {peak_mb() - before_mb:.0f} MB higher"
        stuck = [_Browser(state) for _ in range(3)]
        for browser in stuck:
            browser.ask("/live")  # and never reads it
        yield f"three viewers that have stopped reading: {pace()}"
        for label, urls, pause_s in (("viewers", ["/live"], 0.12), ("clients asking without pause", _pages(state), 0)):
            done = threading.Event()
            for thread in (threads := [threading.Thread(target=browse, args=[urls, pause_s]) for _ in range(4)]):
                thread.start()
            yield f"four {label}: {pace()}"
            done.set()
            for thread in threads:
                thread.join()
        _Browser(state).seconds_for("/roster.csv?cards=yes")
        yield f"with an export too, the peak is {peak_mb() - before_mb:.0f} MB above the {before_mb:.0f} MB before"
