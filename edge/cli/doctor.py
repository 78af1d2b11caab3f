"""`doctor`."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from edge.cli.common import json_option, say, say_json, with_state

if TYPE_CHECKING:
    from edge.site.state import State


@click.command()
@json_option
@with_state
def doctor(state: "State", as_json: bool) -> None:
    """Try the camera, light, models, broker, clock, memory, disk and pins. Exits with 1 if any fails."""
    from edge.daemon.doctor import examine

    has_failed = False
    for finding in examine(state):
        has_failed |= finding.level == "failed"
        if as_json:
            say_json(asdict(finding))
        else:
            say(f"{finding.level:<7}  {finding.subject:<11}  {finding.text}")
            if finding.remedy:
                say(f"{'':<22}{finding.remedy}")
    sys.exit(1 if has_failed else 0)
