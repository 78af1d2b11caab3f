"""How often the door opens for live people and for prints, with the pictured person enrolled and allowed.

python -m tools.liveness DATA [--clips N] [--seed N]
"""

import argparse
import logging
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from edge.cli.main import configure_libraries

configure_libraries()

# ruff: noqa: E402
import cv2
import numpy as np
from natsort import natsorted

from edge.access.events import DECISIONS, EventType
from edge.config.settings import Config
from edge.devices.opencv_capture import VideoFile
from edge.enrolment.enrolment import Enrolment, Terms
from edge.gallery.engine import Engine
from edge.site.state import State
from edge.vision.face import Image
from edge.vision.measured_face import off_centre
from edge.vision.photos import read_photo
from tools.prints import print_clip
from tools.rig import DOOR, configured, new_state, play


def with_members(folder: Path, engine: Engine, members: dict[str, list[Path]]) -> State:
    state = new_state(folder)
    enrolment = Enrolment(state, engine)
    for name, files in members.items():
        enrolment.enrol(name, files, Terms(allow=True), lambda: None)
    return state


def outcome(state: State, engine: Engine, images: Iterable[Image], fps: float) -> str:
    decisions = [event for event in play(state, engine, images, fps) if event.event_type in DECISIONS]
    for event in decisions:
        if event.event_type is EventType.GRANTED:
            return f"granted ({event.cue})"
    reasons = [str(event.reason) for event in decisions]
    return "not_live" if "not_live" in reasons else next(iter(reasons), "no decision")


def nuaa_runs(folder: Path) -> list[list[Path]]:
    runs = defaultdict(list)
    for path in natsorted(folder.glob("*/*.jpg")):
        runs[path.stem.rpartition("_")[0]].append(path)
    return list(runs.values())


def nuaa(data: Path, scratch: Path, engine: Engine) -> Iterator[tuple[str, Counter[str]]]:
    def played(state: State, run: list[Path]) -> str:
        return outcome(state, engine, (read_photo(path).image for path in run), 5)

    live = {person.name: natsorted(person.iterdir())[::8] for person in sorted((data / "nuaa/live").iterdir())}
    state = with_members(scratch / "nuaa", engine, live)
    for kind in ("live", "attack"):
        yield f"nuaa/{kind}", Counter(played(state, run) for run in nuaa_runs(data / "nuaa" / kind))
    runs = enumerate(nuaa_runs(data / "nuaa/attack"))
    outcomes = (played(with_members(scratch / str(number), engine, {"print": run}), run) for number, run in runs)
    yield "nuaa/attack, each enrolled from its own frames", Counter(outcomes)


def worsened(images: Iterable[Image]) -> Iterator[Image]:
    """The eyes about 28 pixels apart, at half the light, with noise."""
    rng = np.random.default_rng(0)
    for image in images:
        small = cv2.resize(image, None, fx=170 / len(image), fy=170 / len(image), interpolation=cv2.INTER_AREA)
        yield rng.normal(small / 2, 3).clip(0, 255).astype(np.uint8)


def clips(data: Path, scratch: Path, engine: Engine, kind: str) -> Iterator[tuple[str, Counter[str]]]:
    """Each person is enrolled from their first clip."""
    people = sorted((data / "clips" / kind).iterdir())
    folder = scratch / kind
    with_members(folder, engine, {person.name: sorted(person.iterdir())[:1] for person in people})
    paths = [path for person in people for path in sorted(person.iterdir())]
    silent = DOOR + '[liveness]\ncues = ["blink", "parallax"]\n'
    variants: list[tuple[str, str, int, Callable[[Iterable[Image]], Iterable[Image]]]] = [
        ("", DOOR, 1, iter),
        (", mouth cue off", silent, 1, iter),
        (", every 5th frame", DOOR, 5, iter),
        (", small, dim and noisy", DOOR, 1, worsened),
        (", small, dim and noisy, mouth cue off", silent, 1, worsened),
    ]
    for label, settings, step, change in variants if kind == "grid" else variants[:1]:
        state, counts = configured(folder, settings), Counter[str]()
        for video in map(VideoFile, paths):
            images = change(frame.image for frame in islice(video, 0, None, step))
            counts[outcome(state, engine, images, video.fps / step)] += 1
        yield kind + label, counts


def lfw_members(data: Path) -> tuple[dict[str, list[Path]], list[Path]]:
    """Five photos of each, and all of those with the people in turn."""
    people = {person.name: sorted(person.iterdir()) for person in sorted((data / "lfw").iterdir())}
    members = {name: photos[:5] for name, photos in people.items() if len(photos) >= 10}
    return members, [photos[turn] for turn in range(5) for photos in members.values()]


def prints(data: Path, scratch: Path, engine: Engine, count: int, seed: int) -> Iterator[tuple[str, Counter[str]]]:
    """The print is of one of the very photos that the person was enrolled from."""
    members, photos = lfw_members(data)
    state = with_members(scratch / "prints", engine, members)
    for label, fps, waving, number in (
        ("at 5 fps", 5, False, count),
        ("at 25 fps", 25, False, count),
        ("with a rod waved over them, at 25 fps", 25, True, count),
    ):
        counts = Counter[str]()
        for index, path in enumerate(photos[:number]):
            image = read_photo(path).image
            face = min(engine.landmarker.find(image, thorough=True), key=lambda face: off_centre(face, image))
            counts[outcome(state, engine, print_clip(image, face, seed + index, fps, waving=waving), fps)] += 1
        yield f"prints {label}", counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--clips", type=int, default=200, help="how many prints to make up")
    parser.add_argument("--seed", type=int, default=30000)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    engine = Engine.load(Config())
    with tempfile.TemporaryDirectory() as scratch:
        common = options.data, Path(scratch), engine
        for rows in (
            clips(*common, "grid"),
            nuaa(*common),
            clips(*common, "signing"),
            prints(*common, options.clips, options.seed),
        ):
            for label, counts in rows:
                print(f"{label}, {counts.total()} runs: {dict(counts.most_common())}", flush=True)


if __name__ == "__main__":
    main()
