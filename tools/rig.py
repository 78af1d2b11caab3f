"""The daemon's own loop over frames that are made on the fly, for measurements and tests."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edge.access.events import Event
from edge.daemon.frame_loop import FrameLoop
from edge.daemon.terminal import Terminal
from edge.devices.camera import Frame
from edge.devices.mqtt import Broker
from edge.devices.systemd import SystemdNotifier
from edge.gallery.engine import Engine
from edge.gallery.loader import GalleryLoader
from edge.gallery.updater import GalleryUpdater
from edge.site.state import State, create_state
from edge.vision.face import Image

DOOR = '[door]\nfactors = "face"\n'
ROOMY = "[memory]\nlimit_mb = 16000\n"  # a measuring process holds more than a daemon does


def new_state(folder: Path, settings: str = DOOR) -> State:
    create_state(folder, "fused")
    return configured(folder, settings)


def configured(folder: Path, settings: str) -> State:
    (folder / "config.toml").write_text(f'device = "door"\n{ROOMY}{settings}')
    return State(folder)


@contextmanager
def assembled(state: State, engine: Engine, broker: Broker | None = None) -> Iterator[tuple[Terminal, FrameLoop]]:
    """With a broker, it drives the outputs too."""
    stop = threading.Event()
    with (
        closing(Terminal(state, replay=True, drive_outputs=bool(broker), stop=stop)) as terminal,
        closing(GalleryUpdater(GalleryLoader(state, engine.profile), state.people)) as roster,
    ):
        loop = FrameLoop(state, engine, roster, terminal, SystemdNotifier(), stop)
        terminal.start(broker, loop.enrolment)
        yield terminal, loop
        loop.finish()


def timed(images: Iterable[Image], fps: float) -> Iterator[Frame]:
    return (Frame(image, number / fps) for number, image in enumerate(images))


def play(state: State, engine: Engine, images: Iterable[Image], fps: float) -> list[Event]:
    before = state.events.last_seq
    with assembled(state, engine) as (_, loop):
        loop.replay(timed(images, fps), paced=False)
    return state.events.after(before, 10**6)
