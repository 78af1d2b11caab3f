"""Whether the daemon's memory stays flat while members, strangers and prints come and go at a door.

python -m tools.soak [--frames N] [--broker URL]
"""

import argparse
import logging
import secrets
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from edge.cli.main import configure_libraries

configure_libraries()

# ruff: noqa: E402
import cv2
import numpy as np

from edge.config.broker import broker_from
from edge.enrolment.enrolment import Enrolment, Terms
from edge.gallery.engine import Engine
from edge.gallery.memory import resident_mb
from edge.lab.sample_faces import sample_faces
from edge.store.selection import Selection
from edge.vision.face import Image
from edge.vision.photos import read_photo
from tools.puppet import eyes_shut
from tools.rig import DOOR, daemon_of, new_state, timed

_FPS, _READINGS = 10, 20


def crowd(looks: list[tuple[Image, Image]]) -> Iterator[Image]:
    """One or two at a time walk in, some of them blinking, and then the room is empty for a while."""
    rng = np.random.default_rng(0)
    room = np.asarray(cv2.resize(rng.integers(40, 120, (12, 16, 3), np.uint8), (640, 480)), np.uint8)
    while True:
        party = [(looks[rng.integers(len(looks))], rng.random() < 0.7) for _ in range(rng.choice([1, 1, 1, 2]))]
        for number in range(rng.integers(5, 80)):
            image = room.copy()
            for place, ((open_eyes, shut_eyes), blinks) in enumerate(party):
                face, x = (
                    shut_eyes if blinks and number % 15 > 12 else open_eyes,
                    20 + 300 * place + min(4 * number, 80),
                )
                image[120 : 120 + face.shape[0], x : x + face.shape[1]] = face
            yield image
        yield from [room] * int(rng.integers(5, 80))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=200_000)
    parser.add_argument("--broker")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        state = new_state(Path(scratch), DOOR + 'unlock_key_file = "key"\n')
        (state.folder / "key").write_text(secrets.token_hex(32))
        engine, looks = Engine.load(state.config), []
        enrolment = Enrolment(state, engine)
        for index, (name, photos) in enumerate(sample_faces().items()):
            if index % 3:
                enrolment.enrol(name, photos[:-1], Terms(True, ["watched"] * (index % 10 == 1)), lambda: None)
            image = np.asarray(cv2.resize(read_photo(photos[-1]).image, None, fx=2, fy=2), np.uint8)
            looks += [(image, eyes_shut(image, face)) for face in engine.landmarker.find(image, thorough=True)]
        broker = broker_from(state.config.mqtt, options.broker) if options.broker else None
        frames, readings = timed(crowd(looks), _FPS), []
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
