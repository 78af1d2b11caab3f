"""A shared roster: three daemons and Mosquitto."""

import json
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime

from edge.config.editing import edit_config
from edge.daemon.vitals import vitals_of
from edge.devices.embedded_broker import LOOPBACK, subscriber
from edge.remote.sharing import keys
from edge.site.state import State, create_state
from tools.benchmark import site
from tools.benchmark.faces import clip, speaker_clips
from tools.benchmark.workshop import COMMAND, Workshop

_PEOPLE, _ROUNDS = 1000, 5


def rows(workshop: Workshop) -> Iterator[str]:
    enrolled, visit = speaker_clips(workshop)
    named_at: dict[tuple[str, str], float] = {}

    def hear(topic: str, payload: bytes | bytearray) -> None:
        device, message = topic.split("/")[1], json.loads(payload)
        if message.get("event_type") == "identified":
            named_at.setdefault((device, message["name"]), time.time())

    def terminal(device: str, state: State) -> State:
        edit_config(
            state.config_path, {"device": device, "camera.source": url, "mqtt.url": f"mqtt://{LOOPBACK}:{port}"}
        )
        return State(state.folder)

    def new_door(device: str) -> State:
        shutil.rmtree(folder := workshop.scratch / device, ignore_errors=True)
        create_state(folder, "fused")
        keys.follow(door := terminal(device, State(folder)), keys.invite(owner), replacing=False)
        return door

    def is_in_step(door: State) -> bool:
        return door.database.setting(keys.CONDITION) == "in_step" and door.people.count() == owner.people.count()

    def until_in_step(door: State) -> float:
        return site.seconds_until(lambda: is_in_step(door))

    with site.mosquitto(workshop) as port, site.camera(clip(visit)) as url, ExitStack() as running:
        running.enter_context(
            subscriber(port, "lassogate/+/event", lambda message: hear(message.topic, message.payload))
        )
        owner = terminal("front", workshop.state(_PEOPLE))
        back, side = new_door("back"), new_door("side")
        running.enter_context(site.daemon(owner))
        yield f"the owner starts and publishes {_PEOPLE:,} people in {until_in_step(owner):.1f} s"
        running.enter_context(site.daemon(back))
        took_s = site.seconds_until(lambda: is_in_step(back) and _recognises(back) == _PEOPLE)
        yield f"a new door starts, has them and recognises them in {took_s:.1f} s"
        with site.daemon(side):
            site.seconds_until(lambda: is_in_step(side) and _recognises(side) == _PEOPLE)
            delays = []
            for name in (f"Speaker {number}" for number in range(_ROUNDS)):
                time.sleep(3)
                subprocess.run(
                    [*COMMAND, "enroll", name, enrolled, "--state", owner.folder], check=True, capture_output=True
                )
                stored_at = datetime.fromisoformat(owner.people.require(name).enrolled).timestamp()
                doors = [(device, name) for device in ("front", "back", "side")]
                site.seconds_until(lambda doors=doors: all(door in named_at for door in doors))  # type: ignore[misc]
                delays.append(max(named_at[door] for door in doors) - stored_at)
                owner.admin().remove(owner.people.require(name))
            yield f"from storing a person to `identified` at all three: {min(delays):.2f} to {max(delays):.2f} s"
        owner.admin().remove(owner.people.require("Synthetic 0"))
        with site.daemon(side):
            yield f"a door that was down starts and drops a removed person in {until_in_step(side):.1f} s"


def _recognises(state: State) -> int:
    vitals = vitals_of(state.folder)
    return int(vitals.status["people"]) if vitals else 0
