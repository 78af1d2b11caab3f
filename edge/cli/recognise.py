"""`identify` and `verify`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.access.people import clean_name
from edge.cli.common import PATH, json_option, load_engine, progress, say, say_json, warn, with_state
from edge.errors import LassogateError, UnusableFileError

if TYPE_CHECKING:
    from edge.gallery.identification import NamedFace
    from edge.site.state import State


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(readable=False))
@json_option
@with_state
def identify(state: "State", files: Sequence[str], as_json: bool) -> None:
    """Name the faces in photos."""
    from edge.gallery.identification import Identifier

    identifier, any_read = Identifier(state, load_engine(state)), False
    for file in progress("file", files):
        try:
            faces = identifier.identify(Path(file))
        except UnusableFileError as fault:
            if as_json:
                say_json({"file": file, "faces": [], "error": str(fault)})
            else:
                warn(f"skipped {file}: {fault}")
            continue
        any_read = True
        if as_json:
            say_json({"file": file, "faces": [face._asdict() for face in faces]})
        else:
            say(f"{file}: {', '.join(_in_words(face) for face in faces) or 'no face found'}")
    if not any_read:
        sys.exit(1)


@click.command()
@click.argument("name")
@click.argument("file", type=PATH)
@json_option
@with_state
def verify(state: "State", name: str, file: Path, as_json: bool) -> None:
    """Check that a photo shows this person. Exits with 1 if it does not."""
    from edge.gallery.identification import Identifier

    person = state.people.require(clean_name(name))
    try:
        face = Identifier(state, load_engine(state)).verify(file, person)
    except UnusableFileError as fault:
        if as_json:
            say_json({"file": str(file), "name": person.name, "match": False, "error": str(fault)})
        raise LassogateError(f"{file}: {fault}") from fault
    matches = face.name is not None
    if as_json:
        say_json({"file": str(file), **face._asdict(), "name": person.name, "match": matches})
    else:
        say(f"{file}: {'is' if matches else 'is not recognised as'} {person.name} ({_grounds(face)})")
    if not matches:
        sys.exit(1)


def _in_words(face: "NamedFace") -> str:
    return f"{face.name or '(no name)'} ({_grounds(face)})"


def _grounds(face: "NamedFace") -> str:
    return f"score {face.score:.2f}" + (f", {face.reason.replace('_', ' ')}" if face.reason else "")
