"""Judgements of a terminal's condition that take no time, for `doctor` and the console alike."""

import shutil
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Literal

import psutil

from edge.access.events import Event, EventType, rfc3339
from edge.daemon.vitals import Light, Vitals
from edge.remote.sharing.keys import CONDITION, doors_following, stored_keys
from edge.remote.sharing.link import ADVICE
from edge.site.state import State
from edge.store.errors import StoreError
from edge.store.selection import Selection
from edge.vision.liveness import Handicap
from edge.vision.quality import TO_ENROL, TO_RECOGNISE

_LEAST_DISK_MB, _LITTLE_DISK_MB = 50, 500
_MOST_GLARE = 0.25
_FAULTS_SHOWN = 5
_FAULT_REMEDIES = {
    EventType.DATA_DAMAGED: "The disk may be failing. Take a backup, and replace the card.",
    EventType.PART_FAILED: "If it comes again, read `journalctl -u lassogate`.",
    EventType.EVENTS_DROPPED: "See to the broker or the disk, or raise the limits in [log].",
}
_SLOWEST_FPS = 3  # the least at which liveness has been measured
_DENIALS_READ = 500


@dataclass(frozen=True, slots=True)
class Finding:
    """One line of `doctor` or of the console's health page."""

    subject: str
    level: Literal["ok", "warning", "failed"]
    text: str
    remedy: str | None = None


NOT_RUNNING = Finding("daemon", "warning", "not running", "Run `sudo systemctl start lassogate`, or `lassogate run`.")


def check_light(light: Light) -> Finding:
    level = f"the brightest tenth of the picture reaches {light.bright_level} of 255"
    if light.bright_level < 2 * TO_ENROL.highlight:
        gravity: Literal["failed", "warning"] = (
            "failed" if light.bright_level < 2 * TO_RECOGNISE.highlight else "warning"
        )
        return Finding("light", gravity, f"too dark: {level}", "Uncover the lens, or add a lamp beside the camera.")
    if light.glaring_share > _MOST_GLARE:
        remedy = "Aim the camera away from the sky and from lamps, or faces will be in shadow."
        return Finding("light", "warning", f"{light.glaring_share:.0%} of the picture is pure white", remedy)
    if light.is_featureless:
        return Finding("light", "warning", "the picture has no detail", "Uncover and focus the lens.")
    return Finding("light", "ok", level)


def check_clock(state: State) -> Finding:
    condition = state.clock.condition()
    if condition == "ok":
        return Finding("clock", "ok", f"trusted, in the zone {state.config.clock.time_zone or 'of the system'}")
    level: Literal["failed", "warning"] = "failed" if state.config.door and state.groups.all() else "warning"
    if condition == "behind":
        remedy = "Set the clock. If it is right now and once ran ahead, run `lassogate door accept-clock`."
        return Finding("clock", level, f"earlier than the latest event, at {state.events.latest_time}", remedy)
    remedy = "Run `sudo timedatectl set-ntp true`. With a battery-backed clock, set clock.trust_unsynchronised."
    return Finding("clock", level, "follows no time server, so hours and dates let nobody in", remedy)


def check_disk(state: State) -> Finding:
    free_mb = shutil.disk_usage(state.folder).free // 2**20
    used_mb = sum(path.stat().st_size for path in state.folder.glob("*.db")) // 2**20
    text = f"{free_mb:,} MB free; the store and the log have {used_mb:,} MB"
    if free_mb >= _LITTLE_DISK_MB:
        return Finding("disk", "ok", text)
    remedy = "Free some space, or set log.max_mb. Once the log cannot be written, no face opens the door."
    return Finding("disk", "failed" if free_mb < _LEAST_DISK_MB else "warning", text, remedy)


def check_log(state: State) -> list[Finding]:
    """The faults of the last week, which have no event that ends them."""
    try:
        faults = _latest_this_week(state, list(_FAULT_REMEDIES), _FAULTS_SHOWN)
    except StoreError as error:
        return [_log_failure(str(error))]
    return [
        Finding(
            "log", "warning", f"{fault.event_type} at {fault.time}: {fault.notes}", _FAULT_REMEDIES[fault.event_type]
        )
        for fault in faults
    ]


def check_liveness(state: State, light: Light | None) -> list[Finding]:
    """What has kept recognised people out lately, and what would."""
    if not state.config.checks_liveness:
        return []
    remedy = "Give the camera enough white light to see in colour, and mount it near where people stand."
    findings = []
    if light and light.is_colourless and not light.is_featureless:
        findings.append(Finding("liveness", "warning", f"{Handicap.GREY}, so live faces will often be refused", remedy))
    with suppress(StoreError):  # `check_log` reports that
        denials = _latest_this_week(state, [EventType.DENIED], _DENIALS_READ)
        doubts = Counter(denial.detail for denial in denials)
        for handicap in Handicap:
            if doubts[handicap]:
                text = f"denials in the last week because {handicap}: {doubts[handicap]}"
                findings.append(Finding("liveness", "warning", text, remedy))
    return findings


def _latest_this_week(state: State, types: list[EventType], most: int) -> list[Event]:
    selection = Selection(types, since=rfc3339(datetime.now(UTC) - timedelta(days=7)))
    return list(islice(state.events.select(selection, 0, state.events.last_seq, backwards=True), most))


def _log_failure(cause: str) -> Finding:
    return Finding("log", "failed", f"no face opens the door: {cause}", "See docs/troubleshooting.md.")


def check_memory(state: State, used_mb: float, is_running: bool) -> Finding:
    limit_mb, free_mb = state.config.memory.limit_mb, psutil.virtual_memory().available // 2**20
    text = (
        f"the daemon {'holds' if is_running else 'needs'} {used_mb:.0f} of its {limit_mb} MB; {free_mb:,} MB are free"
    )
    if used_mb > (0.95 if is_running else 1) * limit_mb:
        return Finding("memory", "warning" if is_running else "failed", text, "Raise memory.limit_mb.")
    if free_mb < (50 if is_running else used_mb):
        return Finding("memory", "failed", text, "Stop other programs, such as the desktop.")
    return Finding("memory", "ok", text)


def rebuilding(faces: int) -> Finding:
    text = f"{faces:,} faces still need new vectors, and their people are not recognised until then"
    return Finding("vectors", "warning", text, "Let the daemon run. It does the most recently seen people first.")


def check_sharing(state: State) -> list[Finding]:
    keys, condition = stored_keys(state), state.database.setting(CONDITION) or "offline"
    if keys is None:
        return []
    role = "shared from here" if keys.private else f"follows {keys.owner}"
    doors = [(f"door {device}", "", each) for device, each in doors_following(state)]
    advice = ADVICE | {"behind": "it lacks the latest changes, removals too; check that it is on, and on the network"}
    return [
        Finding(subject, "warning", text + each.replace("_", " "), f"{advice[each].capitalize()}.")
        if each in advice
        else Finding(subject, "ok", text + each.replace("_", " "))
        for subject, text, each in (("roster", f"{role}: ", condition), *doors)
    ]


def check_running(state: State, vitals: Vitals) -> list[Finding]:
    status, camera = vitals.status, f"{vitals.status['fps']} frames a second"
    if vitals.light is None:
        findings = [Finding("camera", "failed", "no frames are arriving", "Check its cable, its power or its network.")]
    elif 0 < status["fps"] < _SLOWEST_FPS:
        remedy = "Raise camera.fps, or lower camera.width and camera.height, or the door will be slow to open."
        findings = [Finding("camera", "warning", f"only {camera}", remedy), check_light(vitals.light)]
    else:
        findings = [Finding("camera", "ok", camera), check_light(vitals.light)]
    findings += check_liveness(state, vitals.light)
    if status["faces_to_rebuild"]:
        findings.append(rebuilding(status["faces_to_rebuild"]))
    if vitals.log_failure:
        findings.append(_log_failure(vitals.log_failure))
    if vitals.broker_complaint:
        findings.append(Finding("delivery", "failed", vitals.broker_complaint, "Check the broker, and [mqtt]."))
    elif vitals.has_broker:
        findings.append(Finding("delivery", "ok", f"events waiting for the broker: {status['backlog']}"))
    return [*findings, check_memory(state, status["memory_mb"], is_running=True), *check_sharing(state)]
