"""`config set` and `unset`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from edge.cli.common import config_option, say, state_option
from edge.errors import UsageError


@click.group("config")
def configuration() -> None:
    """Change the configuration without an editor."""


@configuration.command("set")
@click.argument("settings", metavar="KEY=VALUE...", nargs=-1, required=True)
@state_option
@config_option
def set_values(settings: Sequence[str], folder: Path, config: Path | None) -> None:
    """Set keys, as in camera.rotation=180. They are checked together, and a mistake changes nothing."""
    from edge.config.editing import value_of

    if not all("=" in setting for setting in settings):
        raise UsageError("write each setting as KEY=VALUE, with no spaces, as in camera.rotation=180")
    _edit(folder, config, {key.strip(): value_of(text) for key, text in (each.split("=", 1) for each in settings)})


@configuration.command()
@click.argument("keys", metavar="KEY...", nargs=-1, required=True)
@state_option
@config_option
def unset(keys: Sequence[str], folder: Path, config: Path | None) -> None:
    """Take keys or whole tables away, so that their defaults hold."""
    _edit(folder, config, dict.fromkeys(keys))


def _edit(folder: Path, config: Path | None, values: Mapping[str, object]) -> None:
    from edge.config.editing import edit_config
    from edge.config.settings import CONFIG_FILE

    edit_config(config or folder / CONFIG_FILE, values)
    say("Saved. It holds once the daemon restarts, as by `sudo systemctl restart lassogate`.")
