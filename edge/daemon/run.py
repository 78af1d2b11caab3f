"""`lassogate run`: the daemon on the configured source, until that ends or the daemon is told to stop."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from edge.config.broker import broker_from
from edge.daemon.wiring import Running, Surroundings, assembled
from edge.devices.live_feed import LiveFeed
from edge.pipeline.sources import source_named
from edge.site.state import State
from edge.store.errors import StoreError

_PULSE_POLL_S = 0.05

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Overrides:
    """What the command line says in place of the configuration."""

    source: str | None = None
    fps: float | None = None
    broker: str | None = None
    drive_outputs: bool = False


def run_daemon(
    state: State,
    overrides: Overrides,
    stop: threading.Event,
    console: Callable[[Running, threading.Event], None] | None = None,
) -> None:
    config = state.config
    url = overrides.broker or config.mqtt.url
    broker = broker_from(config.mqtt, url) if url else None
    source = source_named(overrides.source, config.camera, overrides.fps)
    if isinstance(source, LiveFeed):
        with assembled(state, Surroundings(source, broker, drive_outputs=True, console=console), stop) as daemon:
            daemon.loop.watch(source, overrides.fps or config.camera.fps)
    else:
        with assembled(state, Surroundings(None, broker, overrides.drive_outputs, console), stop) as daemon:
            daemon.loop.replay(source, paced=overrides.drive_outputs)
            while daemon.door and daemon.door.pins.is_pulsing and not stop.is_set():
                stop.wait(_PULSE_POLL_S)
    with suppress(StoreError):
        if broker and (backlog := state.events.backlog("log")):
            log.warning("%d events wait in the log, to be delivered by the next run", backlog)
