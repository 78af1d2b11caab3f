"""`fit` and `explain`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.common import PATH, load_engine, progress, say, warn, with_state
from edge.errors import LassogateError, UnusableFileError, UsageError

if TYPE_CHECKING:
    from edge.site.state import State


@click.command()
@click.argument(
    "source", metavar="[FOLDER]", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--aligned", is_flag=True, help="Take each whole image in FOLDER as the face.")
@with_state
def fit(state: "State", source: Path | None, aligned: bool) -> None:
    """Train the configured channels that need it, on the gallery or on a folder with a sub-folder for each person."""
    from edge.gallery.engine import landmarker_for
    from edge.gallery.training import gallery_faces, photo_faces
    from edge.lab.protocols import photos_by_person
    from edge.recognition.fitting import fit_channels

    channels = state.config.recognition.chosen_channels
    if not any(channel.fit_key for channel in channels):
        raise UsageError('no configured channel needs fitting; add one such as feature = "pca" (see docs/methods.md)')
    examples, people = gallery_faces(state), state.people.all()
    if source:
        photos = photos_by_person(source)
        people = [person for person in people if person.name in photos]
        landmarker = None if aligned else landmarker_for(state.config)
        examples = photo_faces(photos, landmarker, lambda path, why: warn(f"skipped {path}: {why}"))
    fits = fit_channels(channels, progress("face", examples))
    state.fits.replace_all(fits, [person.id for person in people])
    load_engine(state)
    say(f"Fitted {', '.join(fits)}. Now run `lassogate calibrate`, and restart the daemon.")


@click.command()
@click.argument("photo", type=PATH)
@click.option("--output", "-o", type=PATH, metavar="FILE", help="Default: PHOTO's name with -explained.png, here.")
@with_state
def explain(state: "State", photo: Path, output: Path | None) -> None:
    """Draw why a photo gets a name or none: landmarks, boxes, sparse weights, residuals and the reason."""
    from edge.lab import explanation

    output = output or Path(f"{photo.stem}-explained.png")
    if output.suffix.lower() != ".png" or (output.exists() and photo.exists() and output.samefile(photo)):
        raise UsageError("the output must be a .png file, and not the photo itself")
    try:
        found = explanation.explain(state, load_engine(state), photo)
    except UnusableFileError as fault:
        raise LassogateError(f"{photo}: {fault}") from fault
    with open(output, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:  # it shows a face
        explanation.picture(found).save(file, "PNG")
    residuals = [
        f"  {share.name}: residual {share.residual:.2f}" for share in found.shares if share.residual is not None
    ]
    for line in (found.decision, *found.notes, *residuals, f"Wrote {output}"):
        say(line)
