"""`door lock-down`, `accept-clock` and `rest`: what is done at the terminal itself."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.access.events import rfc3339
from edge.cli.common import config_option, say, state_option, warn, with_state

if TYPE_CHECKING:
    from edge.site.state import State


@click.group()
def door() -> None:
    """Lock the door down, accept a corrected clock, or put the relay at rest."""


@door.command("lock-down")
@click.option("--off", is_flag=True, help="Lift it.")
@with_state
def lock_down(state: "State", off: bool) -> None:
    """Let nobody in, across restarts too. The exit button and the fire signal keep working."""
    from edge.daemon import control_socket

    if off:
        state.admin().lock_down(False)
        say("The lock-down is lifted")
        return
    warning = control_socket.lock_down(state.admin(), state.folder)
    say("The door is locked down")
    if warning:
        warn(warning)


@door.command("accept-clock")
@with_state
def accept_clock(state: "State") -> None:
    """Believe the clock although the log holds later times, as it does after the clock has run ahead."""
    now = rfc3339(datetime.now(UTC))
    with state.database.transaction():
        state.events.accept_clock(now)
        state.admin().record("clock accepted")
    say(f"Accepted {now}")


@door.command()
@state_option
@config_option
def rest(folder: Path, config: Path | None) -> None:
    """Put the relay at rest after the daemon was killed. The systemd unit runs this."""
    from edge.config.settings import CONFIG_FILE, load_config
    from edge.devices.gpio import Relay

    settings = load_config(config or folder / CONFIG_FILE).door  # not the store, which may be what failed
    if settings and settings.relay:
        Relay(settings.relay.pin, settings.relay.active_high).close()
        say(f"GPIO {settings.relay.pin} is at rest")
