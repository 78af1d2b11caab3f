"""Whether the daemon's memory stays flat while members, strangers and prints come and go at a door.

python -m tools.soak [--frames N] [--broker URL]
"""

import argparse
import logging
import os
import secrets
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from edge.cli.main import configure_libraries

configure_libraries()

# ruff: noqa: E402
import numpy as np

from edge.config.broker import broker_from
from edge.enrolment.enrolment import Enrolment, Terms
from edge.gallery.engine import Engine
from edge.gallery.memory import resident_mb
from edge.lab.sample_faces import sample_faces
from edge.store.selection import Selection
from edge.vision.face import Image
from edge.vision.photos import read_photo
from tools.puppet import pasted, room, swaying
from tools.research_models import with_spoof_stand_ins
from tools.rig import DOOR, daemon_of, new_state, timed

_FPS, _READINGS = 10, 20


def crowd(heads: list[list[Image]]) -> Iterator[Image]:
    """One or two at a time walk in, and some of them sway. Then the room is empty for a while."""
    rng, empty = np.random.default_rng(0), room()
    while True:
        party = [(heads[rng.integers(len(heads))], rng.random() < 0.7) for _ in range(rng.choice([1, 1, 1, 2]))]
        for number in range(rng.integers(5, 80)):
            image = empty
            for place, (head, sways) in enumerate(party):
                tile = head[number % len(head) if sways else 0]
                image = pasted(image, tile, 20 + 300 * place + min(4 * number, 80), 120, 1)
            yield image
        yield from [empty] * int(rng.integers(5, 80))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=200_000)
    parser.add_argument("--broker")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LASSOGATE_MODELS"] = str(with_spoof_stand_ins(Path(scratch, "models")))
        state = new_state(Path(scratch, "state"), DOOR + 'unlock_key_file = "key"\n')
        (state.folder / "key").write_text(secrets.token_hex(32))
        engine, heads = Engine.load(state.config), []
        enrolment = Enrolment(state, engine)
        for index, (name, photos) in enumerate(sample_faces().items()):
            if index % 3:
                enrolment.enrol(name, photos[:-1], Terms(True, ["watched"] * (index % 10 == 1)), lambda: None)
            heads.append(swaying(read_photo(photos[-1]).image))
        broker = broker_from(state.config.mqtt, options.broker) if options.broker else None
        frames, readings = timed(crowd(heads), _FPS), []
        with daemon_of(state, engine, broker) as daemon:
            for _ in range(_READINGS):
                daemon.loop.replay(islice(frames, options.frames // _READINGS), paced=False)
                readings.append(resident_mb())
                print(f"{readings[-1]:.1f} MB", flush=True)
        events = Counter(str(event.event_type) for event in state.events.select(Selection(), 0, state.events.last_seq))
        print(dict(events))
        print(
            f"Growth after the first {options.frames // _READINGS} frames: {max(readings) - readings[0]:.1f} MB at most"
        )


if __name__ == "__main__":
    main()
