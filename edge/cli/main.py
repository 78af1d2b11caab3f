"""The `lassogate` command."""

import io
import os
import sys

import click

from edge import __version__
from edge.cli import (
    accuracy,
    backup,
    bench,
    config,
    console,
    doctor,
    door,
    enrol,
    events,
    lab,
    people,
    recognise,
    roster,
    rules,
    run,
    send,
    setup,
    sharing,
)
from edge.cli.common import warn
from edge.errors import LassogateError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, "--version", prog_name="lassogate", message="%(prog)s %(version)s")
def lassogate() -> None:
    """A face-recognition terminal: camera frames in, identity and alarm events out over MQTT.

    Start with `lassogate demo`, or with `lassogate init`.
    """


for command in (
    *(setup.init, setup.models, enrol.enroll, enrol.import_folder, people.people),
    *(recognise.identify, recognise.verify, run.run, run.demo, accuracy.evaluate, accuracy.calibrate),
    *(rules.groups, rules.holidays, rules.watchlists, rules.cards, door.door, send.send, events.events),
    *(bench.bench, lab.fit, lab.explain, events.changes, doctor.doctor, config.configuration),
    *(console.console, roster.roster, backup.backup, backup.restore, sharing.sharing),
):
    lassogate.add_command(command)


def configure_libraries() -> None:
    """They read these as they load."""
    # The matrices are small: more threads would only spin, and cost memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # These two would repeat a stream's URL, password and all, and complain of every damaged packet.
    os.environ.update(OPENCV_LOG_LEVEL="SILENT", OPENCV_FFMPEG_LOGLEVEL="-8")


def main() -> None:
    configure_libraries()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name need not be valid text
    try:
        lassogate(prog_name="lassogate")
    except LassogateError as error:
        warn(f"error: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        warn(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        sys.exit(1)
