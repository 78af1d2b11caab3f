"""The daemon's own loop over frames that are made on the fly, for measurements and tests."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from edge.access.events import Event
from edge.daemon.wiring import Daemon, Surroundings, assembled
from edge.devices.camera import Frame
from edge.devices.mqtt import Broker
from edge.gallery.engine import Engine
from edge.site.state import State, create_state
from edge.store.selection import Selection
from edge.vision.face import Image

DOOR = '[door]\nfactors = "face"\n'
ROOMY = "[memory]\nlimit_mb = 16000\n"  # a measuring process holds more than a daemon does


def new_state(folder: Path, settings: str = DOOR) -> State:
    create_state(folder, "fused")
    return configured(folder, settings)


def configured(folder: Path, settings: str) -> State:
    (folder / "config.toml").write_text(f'device = "door"\n{ROOMY}{settings}')
    return State(folder)


def daemon_of(state: State, engine: Engine, broker: Broker | None = None) -> AbstractContextManager[Daemon]:
    """With a broker, it drives the outputs too."""
    return assembled(state, Surroundings(broker=broker, drive_outputs=bool(broker), engine=engine), threading.Event())


def logged(state: State, after_seq: int = 0) -> list[Event]:
    return list(state.events.select(Selection(), after_seq, state.events.last_seq))


def timed(images: Iterable[Image], fps: float) -> Iterator[Frame]:
    return (Frame(image, number / fps) for number, image in enumerate(images))


def play(state: State, engine: Engine, images: Iterable[Image], fps: float) -> list[Event]:
    before = state.events.last_seq
    with daemon_of(state, engine) as daemon:
        daemon.loop.replay(timed(images, fps), paced=False)
    return logged(state, before)
