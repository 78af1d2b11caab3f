"""`lassogate doctor`: tries each part of a terminal. While the daemon has the camera and the pins, it is asked."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from edge.config.broker import broker_from
from edge.config.keys import Keys
from edge.daemon import checks
from edge.daemon.checks import Finding
from edge.daemon.vitals import Light, vitals_of
from edge.devices.card_reader import CardReader
from edge.devices.gpio import Relay, Switch
from edge.devices.live_feed import LiveFeed
from edge.devices.mqtt import Broker, topic_of
from edge.devices.mqtt_stepped import BrokerError, OldBrokerError, RefusedError, SteppedConnection
from edge.errors import LassogateError
from edge.gallery.engine import Engine
from edge.gallery.loader import GalleryLoader
from edge.pipeline.sources import source_named
from edge.recognition.channel import NotFittedError
from edge.remote.sharing.keys import stored_keys
from edge.remote.sharing.messages import roster_topic
from edge.site.state import InUseError, State, claimed
from edge.vision.spoof_network import SpoofNetwork

_EXPOSURE_SETTLES_S = 1.5
_PLUG_IN = "Plug it in, and take its path from /dev/input/by-id."
_ACL = "Allow it in the broker's ACL, as in docs/remote.md."


def examine(state: State) -> Iterator[Finding]:
    with ExitStack() as held:
        try:
            held.enter_context(claimed(state.folder))
        except InUseError:
            is_running = True
            yield from _trying("daemon", "Read `journalctl -u lassogate`, and restart it.", _daemon, state)
        else:
            is_running = False
            yield checks.NOT_RUNNING
            yield from _trying(
                "camera", "Connect it, or name another: `lassogate config set camera.source=...`", _camera, state
            )
            yield from _trying("gpio", "See docs/wiring.md.", _pins, state)
            yield from _trying("reader", _PLUG_IN, _reader, state)
    yield from _trying("models", "Run `lassogate models fetch`.", lambda state: _models(state, is_running), state)
    yield from _trying("faces", "Restore a backup.", _faces, state)
    yield from checks.check_log(state)
    yield from _trying("keys", "See docs/remote.md.", _keys, state)
    yield from _trying("broker", "Check that it runs, and mqtt.url and the TLS files.", _broker, state)
    yield from (checks.check_clock(state), checks.check_disk(state))


def _trying(subject: str, remedy: str, check: Callable[[State], Iterable[Finding]], state: State) -> Iterator[Finding]:
    try:
        yield from check(state)
    except (LassogateError, OSError) as error:
        yield Finding(subject, "failed", str(error), remedy)


def _daemon(state: State) -> Iterator[Finding]:
    vitals = vitals_of(state.folder)
    if vitals is None:
        raise LassogateError("it runs but does not answer; it may still be starting")
    yield Finding("daemon", "ok", f"version {vitals.status['version']}, with {vitals.status['people']} people")
    yield from checks.check_running(state, vitals)
    door = state.config.door
    yield Finding("gpio", "ok", "the daemon holds the pins" if door and (door.relay or door.switches) else "not used")
    if door and door.reader:
        is_there = Path(door.reader).exists()
        yield Finding("reader", "ok", "connected") if is_there else Finding("reader", "failed", "missing", _PLUG_IN)


def _camera(state: State) -> Iterator[Finding]:
    source = source_named(None, state.config.camera, None)
    if isinstance(source, LiveFeed):
        with closing(source.open_camera()) as camera:
            settled_at = time.monotonic() + _EXPOSURE_SETTLES_S
            image = camera.read()
            while time.monotonic() < settled_at:
                image = camera.read()
    else:
        image = next(iter(source)).image
    size = f"frames of {image.shape[1]} x {image.shape[0]}"
    if isinstance(source, LiveFeed):
        yield Finding("camera", "ok", size)
    else:
        yield Finding("camera", "warning", f"a recording, with {size}", "A recording opens no door; name a camera.")
    light = Light.of(image)
    yield checks.check_light(light)
    yield from checks.check_liveness(state, light)


def _pins(state: State) -> Iterator[Finding]:
    """The relay is only put at rest."""
    door = state.config.door
    if not (door and (door.relay or door.switches)):
        yield Finding("gpio", "ok", "not used")
        return
    if door.relay:
        Relay(door.relay.pin, door.relay.active_high).close()
        yield Finding("gpio", "ok", f"the relay on GPIO {door.relay.pin} is at rest")
    for name, config in door.switches.items():
        with closing(Switch(config.pin, config.active_when == "closed")) as switch:
            is_active, where = switch.read(), f"{name} on GPIO {config.pin}"
        if is_active:
            yield Finding(
                "gpio", "warning", f"{where} is active", "If it should not be, check its wires and `active_when`."
            )
        else:
            yield Finding("gpio", "ok", f"{where} is at rest")


def _reader(state: State) -> Iterator[Finding]:
    if state.config.door and state.config.door.reader:
        CardReader(state.config.door.reader).close()
        yield Finding("reader", "ok", "connected")


def _models(state: State, is_running: bool) -> Iterator[Finding]:
    try:
        loader = GalleryLoader(state, state.config, Engine.of(state).profile)
    except NotFittedError as error:
        yield Finding("models", "failed", f"nobody is named: {error}", "Then run `lassogate calibrate`, and restart.")
        return
    if state.config.checks_liveness:
        SpoofNetwork()
    if not loader.is_calibrated:
        yield Finding("models", "failed", "these channels name nobody yet", "Run `lassogate calibrate`.")
    else:
        yield Finding("models", "ok", "all load, and their SHA-256 is right")
        if loader.has_outdated_calibration:
            text = "it was made for other channels or an earlier network, so it is not applied"
            yield Finding("calibration", "warning", text, "Run `lassogate calibrate NON_MEMBERS` again.")
    if not is_running:
        if missing := loader.vectors.missing():
            yield checks.rebuilding(sum(map(len, missing)))
        needed_mb = loader.budget.needed_mb(state.faces.count(), state.people.count_with_faces())
        yield checks.check_memory(state, needed_mb, False)


def _faces(state: State) -> Iterator[Finding]:
    damaged = [face_id for face_id, is_sound in state.faces.check().items() if not is_sound]
    for person_id, count in Counter(state.faces.owners_of(damaged)).items():
        if person := state.people.by_id(person_id):
            text = f"{count} of the {person.faces} stored faces of {person.name} cannot be read"
            yield Finding("faces", "failed", text, "Enrol them again, from a new photo or at the camera.")


def _keys(state: State) -> Iterator[Finding]:
    keys = Keys.load(state.config)
    if keys.commands or keys.unlock:
        yield Finding("keys", "ok", "readable, and all different")


def _broker(state: State) -> Iterator[Finding]:
    config, sharing = state.config, stored_keys(state)
    if not config.mqtt.url:
        remedy = "Run `lassogate config set mqtt.url=mqtts://HOST`."
        yield Finding(
            "broker", "failed" if sharing else "warning", "none is set, so nothing leaves this device", remedy
        )
        return
    broker = broker_from(config.mqtt, config.mqtt.url)
    try:
        connection = _connection(broker, state)
    except RefusedError as error:
        yield Finding("broker", "failed", str(error), "Check mqtt.username and mqtt.password_file.")
        return
    except OldBrokerError as error:
        remedy = "Events fall back to MQTT 3.1.1, which hides refusals. Sharing a roster needs 5, as Mosquitto has."
        yield Finding("broker", "failed" if sharing else "warning", str(error), remedy)
        return
    with closing(connection):
        yield Finding("broker", "ok", f"{broker.host}:{broker.port} accepts this terminal")
        yield from _permissions(state, connection)
    if _may_anybody_write(state, broker):
        remedy = "Set `allow_anonymous false` there, and give this terminal a user, as in docs/remote.md."
        yield Finding(
            "permissions", "warning", "anybody who reaches the broker can forge this terminal's events", remedy
        )


def _permissions(state: State, connection: SteppedConnection) -> Iterator[Finding]:
    sharing = stored_keys(state)
    try:
        _probe(state, connection)
        head = sharing and roster_topic(sharing.owner, "head")
        if head and state.following and not connection.retained([head]):
            yield Finding(
                "permissions", "failed", f"nothing can be read on {head}", f"Start the owner's daemon. {_ACL}"
            )
        else:
            yield Finding("permissions", "ok", f"it may write under {topic_of(state.config.device, '')}")
    except RefusedError as error:
        yield Finding("permissions", "failed", str(error), _ACL)


def _may_anybody_write(state: State, broker: Broker) -> bool:
    if state.config.mqtt.cert_file:  # the certificate would identify us all the same
        return False
    try:
        with closing(_connection(replace(broker, username=None, password=None), state)) as connection:
            _probe(state, connection)
    except BrokerError:
        return False
    return True


def _connection(broker: Broker, state: State) -> SteppedConnection:
    return SteppedConnection(broker, f"lassogate-{state.config.device}.doctor")


def _probe(state: State, connection: SteppedConnection) -> None:
    """On a topic of its own, since subscribers take anything on the others for real."""
    connection.publish(topic_of(state.config.device, "doctor"), b"{}", retain=False)
    connection.settle()
