"""`sharing invite`, `follow`, `status` and `stop`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.common import PATH, json_option, say, say_json, say_table, secret, warn, with_state
from edge.errors import UsageError

if TYPE_CHECKING:
    from edge.site.state import State


@click.group()
def sharing() -> None:
    """One roster at many doors, through the broker. One terminal owns it, and the others follow."""


@sharing.command()
@click.option("--new-keys", is_flag=True, help="Shut out every door, as after a theft, until it follows anew.")
@with_state
def invite(state: "State", new_keys: bool) -> None:
    """On the owner: share the roster, and print the invitation that other doors need. It is a secret."""
    from edge.remote.sharing import keys

    _require_broker(state)
    say(keys.invite(state, new_keys))
    warn("Give this to `lassogate sharing follow` on each other door. Whoever has it can read the faces.")


@sharing.command()
@click.argument("file", type=PATH, required=False)
@click.option("--replace", is_flag=True, help="Lose the people and rules that are here now.")
@with_state
def follow(state: "State", file: Path | None, replace: bool) -> None:
    """On another door: take an invitation from FILE, the keyboard or standard input."""
    from edge.remote.sharing import keys

    _require_broker(state)
    say(f"Following {keys.follow(state, secret('The invitation', file=file, whole=True), replace)}")


@sharing.command()
@json_option
@with_state
def status(state: "State", as_json: bool) -> None:
    """Show whether this terminal, and on the owner each door, has the latest roster."""
    from edge.remote.sharing import keys

    held = keys.stored_keys(state)
    own = {state.config.device: state.database.setting(keys.CONDITION) or "offline"} if held else {}
    doors = own | dict(keys.doors_following(state))
    if as_json:
        say_json({"owner": held and held.owner, "doors": doors})
    elif held:
        rows = [(door, condition, "owner" if door == held.owner else "") for door, condition in doors.items()]
        say_table([("Door", "Roster", ""), *rows])
    else:
        say("The roster is not shared.")


@sharing.command()
@with_state
def stop(state: "State") -> None:
    """Stop sharing or following. Every door keeps the people that it has."""
    from edge.remote.sharing import keys

    keys.stop_sharing(state)
    say("Stopped")


def _require_broker(state: "State") -> None:
    if not state.config.mqtt.url:
        raise UsageError("sharing goes through the broker; first run `lassogate config set mqtt.url=...`")
