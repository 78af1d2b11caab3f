"""The fault suite. Whatever happens, the store opens, `log` gets every committed event in order, and no unlock
is sent late or twice. `--kills 200` gives its long form."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from edge.site.state import State
from edge.sparse import working_sets
from tests.brokers import Heard, eventually, require_tool
from tests.doors import replies, unlocks

FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)


def assert_nothing_is_lost(site, heard):
    state = State(site.folder)
    assert [each.value("PRAGMA integrity_check") for each in (state.database, state.events.database)] == ["ok", "ok"]
    assert not list(state.database.rows("PRAGMA foreign_key_check"))
    eventually(lambda: {event.id for event in site.logged()} <= {event["id"] for event in heard.on("log")})
    first_arrivals = list(dict.fromkeys((event["seq"], event["id"]) for event in heard.on("log")))
    assert (
        first_arrivals == [(seq, event.id) for seq, event in enumerate(site.logged(), start=1)][: len(first_arrivals)]
    )
    granted = site.logged("granted")
    live_grants = [event["id"] for event in heard.on("event") if event["event_type"] == "granted"]
    assert len(set(live_grants)) == len(live_grants)
    assert {*unlocks(heard), *live_grants} <= {event.id for event in granted}
    obeyed = [event.command_id for event in granted if event.command_id]
    assert len(set(obeyed)) == len(obeyed)


def test_kills_during_enrolment_and_recognition(site, lassogate, orl, request):
    rng, site.camera.image, sent, counts = random.Random(0), site.live, [], set()
    enrol = ["enroll", "B", *map(str, orl[1][:8]), "--allow"]
    started = time.monotonic()
    subprocess.run([sys.executable, "-m", "edge", *enrol], check=True)
    enrolment_s, whole = time.monotonic() - started, State(site.folder).people.require("B").faces
    with site.broker.start().listening() as heard:
        for _ in range(request.config.getoption("--kills") // 2):
            lassogate("people", "remove", "B")
            with site.process(heard if rng.random() < 0.85 else None) as daemon:
                enrolment = subprocess.Popen([sys.executable, "-m", "edge", *enrol])
                victims = {daemon: rng.uniform(0, 2.5), enrolment: rng.uniform(0.6, 1.5) * enrolment_s}
                started = time.monotonic()
                while victims:  # commands, some of them repeats, keep the log and the broker busy
                    sent.append(rng.choice(sent[-99:]) if sent and rng.random() < 0.3 else site.command("unlock"))
                    site.publish(sent[-1])
                    time.sleep(rng.uniform(0, 0.08))
                    for victim in [victim for victim, life_s in victims.items() if time.monotonic() > started + life_s]:
                        victim.kill()
                        victim.wait()
                        del victims[victim]
            person = State(site.folder).people.by_name("B")
            counts.add(person and (person.faces, person.allowed))
        with site.process(heard):
            eventually(lambda: any(event.name == "A" for event in site.logged("granted")) and unlocks(heard))
            assert_nothing_is_lost(site, heard)
    assert counts <= {None, (whole, True)}
    print(f"{len(site.logged())} events, {len(unlocks(heard))} unlocks, enrolments left as {counts}")


@pytest.mark.parametrize("fault", ["stopped", "frozen", "refusing"])
def test_a_grant_during_a_broker_outage_is_logged_and_never_sent_afterwards(site, fault):
    broker, acl, heard = site.broker, site.broker.folder / "acl", Heard()
    acl.write_text("topic readwrite #\n")
    with broker.start("acl_file acl\n").listening(heard), site.process(heard) as daemon:
        if fault == "refusing":
            acl.write_text("topic read #\n")
        broker.process.send_signal(
            {"stopped": signal.SIGKILL, "frozen": signal.SIGSTOP, "refusing": signal.SIGHUP}[fault]
        )
        time.sleep(0.5)
        site.camera.image = site.live
        eventually(lambda: site.logged("granted"))
        time.sleep(5.5)
        acl.write_text("topic readwrite #\n")
        if fault == "stopped":
            daemon.send_signal(signal.SIGSTOP)  # until the subscriber is back
            broker.start("acl_file acl\n")
            eventually(lambda: site.publish("", "probe") or heard[-1].topic == "probe")
            daemon.send_signal(signal.SIGCONT)
        else:
            broker.process.send_signal(signal.SIGCONT if fault == "frozen" else signal.SIGHUP)
        assert_nothing_is_lost(site, heard)
        assert not unlocks(heard) and "granted" not in heard.types("event")
        site.come_again()
        eventually(lambda: unlocks(heard))
        assert_nothing_is_lost(site, heard)


@pytest.fixture
def small_disk(site, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], capture_output=True).returncode:
        yield None
        return
    State(site.folder).database.flush_journal()
    State(site.folder).events.database.flush_journal()
    site.folder = shutil.copytree(site.folder, disk / "state", ignore=shutil.ignore_patterns("*-wal", "*-shm"))
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_shuts_the_door_and_raises_an_alarm_until_there_is_room(site, small_disk):
    """Where nothing can be mounted, a limit on the size of files makes each write fail instead."""
    with site.broker.start().listening() as heard, site.process(heard) as daemon:
        if small_disk:
            with pytest.raises(OSError, match="No space"):
                (small_disk / "filler").write_bytes(bytes(2**24))
        else:
            resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        site.camera.image = site.live
        eventually(lambda: heard.types("alarm") == ["log_failed"] and heard.on("status")[-1]["log"] == "failed")
        site.publish(site.command("unlock"))
        eventually(lambda: [reply["reason"] for reply in replies(heard)] == ["log_failed"])
        time.sleep(3)
        assert not unlocks(heard) and not heard.on("event")
        if small_disk:
            (small_disk / "filler").unlink()
        else:
            resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        eventually(lambda: unlocks(heard))
        assert_nothing_is_lost(site, heard)
    assert [event.reason for event in site.logged("denied")] == ["log_failed"] and site.logged("log_restored")


def test_restarted_on_a_full_disk_it_runs_and_names_the_cause(site, small_disk, lassogate):
    if small_disk is None:
        pytest.skip("needs the right to mount a small disk")
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(2**24))
    site.camera.image = site.live
    with site.broker.start().listening() as heard, site.process(heard):
        assert eventually(lambda: heard.on("alarm"))[0]["reason"] == "disk_full"
        assert "the disk is full" in lassogate("doctor", "--state", site.folder).out
        assert "not saved yet" in lassogate("door", "lock-down", "--state", site.folder).err
        eventually(lambda: heard.on("door/state")[-1]["locked_down"])
        (small_disk / "filler").unlink()
        eventually(lambda: site.logged("log_restored") and State(site.folder).locked_down)
        assert not unlocks(heard) and lassogate("door", "lock-down", "--off", "--state", site.folder).status == 0
        eventually(lambda: unlocks(heard))
        assert_nothing_is_lost(site, heard)


def test_a_clock_that_jumps_back_shuts_out_timed_access_and_revives_no_command(site, lassogate, tmp_path):
    require_tool(FAKETIME, "libfaketime")
    site.configure("[clock]\ntrust_unsynchronised = true")
    lassogate("people", "set", "A", "--until", "2999-01-01")
    offset = tmp_path / "offset"

    def jump(by):
        (tmp_path / "next").write_text(by)
        (tmp_path / "next").replace(offset)

    jump("+0")
    faking = {"LD_PRELOAD": str(FAKETIME), "FAKETIME_TIMESTAMP_FILE": str(offset), "FAKETIME_NO_CACHE": "1"}
    with site.broker.start().listening() as heard, site.process(heard, FAKETIME_DONT_FAKE_MONOTONIC="1", **faking):
        site.publish(site.command("unlock"))
        eventually(lambda: unlocks(heard))
        jump("-1d")
        site.publish(site.command("unlock", deadline=time.time() - 86400 + 30))
        site.camera.image = site.live
        eventually(lambda: len(refusals := site.logged("denied", "command_refused")) == 2 and refusals)
        assert {(event.reason, event.clock_ok) for event in site.logged("denied", "command_refused")} == {
            ("clock_untrusted", False)
        }
        jump("+0")
        eventually(lambda: len(unlocks(heard)) == 2)
        jump("+1d")
        site.publish(site.command("unlock"))
        eventually(lambda: replies(heard)[-1].get("reason") == "late")
        assert_nothing_is_lost(site, heard)
    assert len(unlocks(heard)) == 2


def test_a_damaged_numba_cache_is_compiled_anew(site, tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "numba")}
    program = "from edge.sparse.working_sets import solve; print(solve.stats.cache_path, end='')"
    where = [sys.executable, "-c", program]
    folder = Path(subprocess.check_output(where, env=os.environ | cache, text=True))
    for number, path in enumerate(sorted(Path(working_sets.solve.stats.cache_path).glob("*.nb[ic]"))):
        content = path.read_bytes()
        half = content[: len(content) // 2]
        (folder / path.name).write_bytes([b"", half, half.ljust(len(content), b"\0")][number % 3])
    shutil.copy(path.with_name("kernel.sha256"), folder)
    site.camera.image = site.live
    with site.broker.start().listening() as heard, site.process(heard, **cache):
        eventually(lambda: unlocks(heard))
        assert_nothing_is_lost(site, heard)
