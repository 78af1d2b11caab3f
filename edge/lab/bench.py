"""How long each stage takes on this device, with its owner's configuration and gallery."""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from edge.errors import LassogateError
from edge.gallery.engine import Engine
from edge.gallery.loader import GalleryLoader
from edge.recognition.channel import Channel
from edge.site.state import State
from edge.vision.anchor import Anchor
from edge.vision.face import Image, Landmarks
from edge.vision.liveness import LifeWatch
from edge.vision.measured_face import MeasuredFace
from edge.vision.motion import MotionGate
from edge.vision.photos import read_photo
from edge.vision.warp import Crop

_SECONDS_EACH, _FEWEST_RUNS = 0.3, 5


def stage_times(state: State, engine: Engine, photo: Path) -> Iterator[tuple[str, float]]:
    """(stage, median milliseconds), for the photo's face in a frame of the camera's size."""
    landmarker = engine.landmarker
    image = _as_frame(photo, engine, state.config.camera.width, state.config.camera.height)
    (face, *_), empty = landmarker.find(image, thorough=True), np.full_like(image, 90)
    aligned = MeasuredFace.of(image, face).face

    def describe(channel: Channel) -> object:
        return channel.describe(replace(aligned))  # a face of its own each time, so that nothing is remembered

    stages: dict[str, Callable[[], object]] = {
        "Check a still scene for motion": partial(MotionGate().is_open, empty, 0),
        "Search a frame for faces": partial(landmarker.find, empty),
        "Follow a face with the mesh": partial(landmarker.follow, image, face),
        "Follow a face that keeps still": partial(Anchor(image, face, 0).carried_to, image),
        "Align it and judge its quality": partial(MeasuredFace.of, image, face),
    }
    if state.config.checks_liveness:
        stages["Judge its liveness, five times a second"] = _liveness_stage(image, face)
    stages |= {f"Describe it: {each.feature.name}": partial(describe, each) for each in engine.profile.channels}
    if gallery := GalleryLoader(state, state.config, engine.profile).gallery():
        description = engine.profile.describe(aligned)
        stages[f"Classify it among {len(gallery.people)} enrolled"] = partial(gallery.weigh, description)
    for name, stage in stages.items():
        yield name, _median_ms(stage)


def _liveness_stage(image: Image, face: Landmarks) -> Callable[[], object]:
    """The picture moves to and fro, since a face that keeps still takes less work."""
    watch, measured, calls = LifeWatch(), MeasuredFace.of(image, face), count()
    shifts = [np.array([pixels, 0, 0], np.float32) for pixels in range(0, 16, 2)]
    frames = [(np.roll(image, int(shift[0]), axis=1), Landmarks(face.points + shift)) for shift in shifts]

    def observe() -> object:
        number = next(calls)
        return watch.observe(*frames[number % len(frames)], measured, number / 5)

    return observe


def _as_frame(photo: Path, engine: Engine, width: int, height: int) -> Image:
    image = read_photo(photo).image
    faces = engine.landmarker.find(image, thorough=True)
    if faces:  # at a third of the frame's height
        side = max(width, height)
        square = Crop.around(complex(*faces[0].box.centre), 3 * faces[0].box.height * side / height, 0, side).cut(image)
        top, left = (side - height) // 2, (side - width) // 2
        image = square[top : top + height, left : left + width].copy()
    if not engine.landmarker.find(image, thorough=True):
        raise LassogateError(f"{photo}: no face found")
    return image


def _median_ms(stage: Callable[[], object]) -> float:
    seconds: list[float] = []
    while len(seconds) < _FEWEST_RUNS or sum(seconds) < _SECONDS_EACH:
        started = time.perf_counter()
        stage()
        seconds.append(time.perf_counter() - started)
    return round(1000 * statistics.median(seconds), 2)
