"""`bench`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.common import PATH, json_option, load_engine, say, say_json, say_table, with_state
from edge.errors import LassogateError, UnusableFileError

if TYPE_CHECKING:
    from edge.site.state import State


@click.command()
@click.argument("photo", type=PATH, required=False)
@json_option
@with_state
def bench(state: "State", photo: Path | None, as_json: bool) -> None:
    """Time each stage on this device, and show the memory it takes. Without PHOTO, a sample face is downloaded."""
    from edge.gallery.memory import load_kernel_lightly, resident_mb
    from edge.lab.bench import stage_times
    from edge.lab.sample_faces import sample_faces

    engine = load_engine(state)
    load_kernel_lightly()
    photo = photo or max(sample_faces().values(), key=len)[0]
    times, memory_mb = {}, 0.0
    try:
        for stage, milliseconds in stage_times(state, engine, photo):
            times[stage], memory_mb = milliseconds, max(memory_mb, resident_mb())
    except UnusableFileError as fault:
        raise LassogateError(f"{photo}: {fault}") from fault
    limit_mb = state.config.memory.limit_mb
    if as_json:
        say_json({"milliseconds": times, "memory_mb": round(memory_mb), "memory_limit_mb": limit_mb})
    else:
        say_table((stage, f"{milliseconds:8.2f} ms") for stage, milliseconds in times.items())
        say(f"Resident memory: {memory_mb:.0f} MB of the {limit_mb} MB that memory.limit_mb allows")
