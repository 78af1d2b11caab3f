"""`run` and `demo`."""

import gc
import json
import logging
import math
import signal
import threading
from functools import partial
from typing import TYPE_CHECKING

import click

from edge.cli.common import json_option, say, warn, with_state
from edge.errors import UsageError

if TYPE_CHECKING:
    from edge.site.state import State


@click.command()
@click.option("--source", help="picamera, a V4L2 device, an RTSP or HTTP URL, a video file or a folder of frames.")
@click.option(
    "--fps",
    type=click.FloatRange(0, 240, min_open=True),
    help="A recording's frame rate, or the most frames a second to take from a camera.",
)
@click.option("--broker", metavar="URL", help="mqtt://host:port or mqtts://host:port.")
@click.option("--drive-outputs", is_flag=True, help="Let a recording open the door. It then plays in real time.")
@with_state
def run(state: "State", source: str | None, fps: float | None, broker: str | None, drive_outputs: bool) -> None:
    """Run the daemon: recognise faces and publish events."""
    if fps and math.isnan(fps):
        raise UsageError("--fps must be a number")
    stop = prepare_to_serve()
    gc.disable()  # importing makes little garbage, and looking for it takes a tenth of the start
    try:
        from edge.daemon.run import Overrides, run_daemon
        from edge.web.host import host_console
    finally:
        gc.freeze()
        gc.enable()

    run_daemon(state, Overrides(source, fps, broker, drive_outputs), stop, partial(host_console, state))


def prepare_to_serve() -> threading.Event:
    """Turns logging on. The event is set by SIGTERM and by Ctrl-C."""
    stop = threading.Event()
    for ending in (signal.SIGTERM, signal.SIGINT):
        # From another thread, since the interrupted one may be holding the event's lock.
        signal.signal(ending, lambda *_: threading.Thread(target=stop.set).start())
    logging.basicConfig(format="%(levelname)s %(message)s")
    logging.getLogger("edge").setLevel(logging.INFO)
    return stop


@click.command()
@json_option
def demo(as_json: bool) -> None:
    """See the whole job on sample faces, with an embedded broker."""
    from edge.lab.demo import run_demo

    def receive(topic: str, payload: str) -> None:
        event = json.loads(payload)
        if not as_json:
            score = "" if event["score"] is None else f"score {event['score']:.2f}"
            say(f"  {topic}  {event['event_type']:<10}  {event['name'] or '-':<14}  {score}")
        elif topic.endswith("/event"):  # an alarm is on both topics
            say(payload)

    run_demo(warn if as_json else say, receive)
