"""`init` and `models fetch`."""

from pathlib import Path

import click

from edge.cli.common import config_option, say, state_option, warn
from edge.recognition.settings import PROFILES, ProfileName


@click.command()
@state_option
@config_option
@click.option("--profile", type=click.Choice(list(PROFILES)), default="fused", show_default=True)
def init(folder: Path, config: Path | None, profile: ProfileName) -> None:
    """Make a new state folder, and fetch any missing models."""
    from edge.config.settings import CONFIG_FILE
    from edge.gallery.needed_models import models_for
    from edge.site.state import check_unused, create_state
    from edge.vision.fetch import fetch

    check_unused(folder)
    fetch(models_for(PROFILES[profile]), None, warn)
    _fetch_for_door(None, config or folder / CONFIG_FILE)
    config = create_state(folder, profile, config)
    say(f"Made {folder}. Set the camera and the broker in {config}, then:")
    say("  lassogate enroll NAME PHOTO...    or, to do it in a browser: lassogate console password")
    say("  lassogate doctor")
    say("  lassogate run")


@click.group()
def models() -> None:
    """Manage the model files, in $LASSOGATE_MODELS or your cache folder."""


@models.command()
@click.option(
    "--from",
    "source",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Take the files from this folder instead of downloading them.",
)
@state_option
@config_option
def fetch(source: Path | None, folder: Path, config: Path | None) -> None:
    """Get the models that are missing or corrupt, checking each SHA-256."""
    from edge.config.settings import CONFIG_FILE
    from edge.gallery.needed_models import models_for
    from edge.vision import fetch, models

    fetch.fetch(models_for(PROFILES["fused"]), source, warn)
    _fetch_for_door(source, config or folder / CONFIG_FILE)
    say(f"The models are ready in {models.folder()}")


def _fetch_for_door(source: Path | None, config: Path) -> None:
    """The lack of the networks for liveness is an error only where a configuration needs them."""
    from edge.config.settings import load_config
    from edge.vision import fetch, models

    is_needed = config.exists() and load_config(config).checks_liveness
    try:
        fetch.fetch(models.SPOOF_MODELS, source, warn)
    except models.ModelError as error:
        if is_needed:
            raise
        warn(f"Only a [door] needs this: {error}")
