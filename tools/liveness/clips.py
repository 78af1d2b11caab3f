"""The sets of clips on which liveness is measured, each with the people to enrol."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted

from edge.devices.opencv_capture import VideoFile
from edge.vision.face import Image, Landmarks
from edge.vision.landmarker import LiteRtLandmarker
from edge.vision.measured_face import off_centre
from edge.vision.photos import read_photo
from tools.liveness.masks import OPENINGS, mask_clip
from tools.liveness.prints import Trick, print_clip
from tools.liveness.screens import screen_clip

_GRID_FPS, _GRID_HEIGHT, _NUAA_FPS = 25, 288, 5

Members = dict[str, list[Path]]
Change = Callable[[Image], Image]


@dataclass(frozen=True)
class Clip:
    """Frames that are made when they are asked for."""

    images: Callable[[], Iterable[Image]]
    fps: float


@dataclass(frozen=True)
class ClipSet:
    """One row of the table."""

    name: str
    members: Members
    clips: list[Clip]


def live_sets(data: Path) -> Iterator[ClipSet]:
    """A speaker or signer is enrolled from their first clip, and a NUAA person from every eighth of their frames."""
    runs = [run[: 3 * _NUAA_FPS] for run in nuaa_runs(data / "nuaa/live")]
    yield ClipSet("NUAA, first 3 s", nuaa_members(data), [Clip(partial(_photos, run), _NUAA_FPS) for run in runs])
    changes: dict[str, tuple[float | None, Change]] = {
        "": (None, np.asarray),
        " at 5 fps": (5, np.asarray),
        " at 3 fps": (3, np.asarray),
        ", small": (None, _small),
        ", dim and noisy": (None, partial(_dim, np.random.default_rng(0))),
        ", grey": (None, _grey),
    }
    for label, (fps, change) in changes.items():
        clips = [_video(path, fps, change) for path in _videos(data, "grid")]
        yield ClipSet(f"GRID{label}", _first_clips(data, "grid"), clips)
    clips = [_video(path, None, np.asarray) for path in _videos(data, "signing")]
    yield ClipSet("Signers", _first_clips(data, "signing"), clips)


def attack_sets(data: Path, count: int, seed: int, first_member: int) -> Iterator[ClipSet]:
    """A made-up print is of one of the very photos that its person was enrolled from. Only the LFW members from
    `first_member` on, and 40 at most, are used, so that the others can be kept for judging."""
    runs = nuaa_runs(data / "nuaa/attack")
    yield ClipSet("NUAA's prints", nuaa_members(data), [Clip(partial(_photos, run), _NUAA_FPS) for run in runs])
    members = dict(islice(lfw_members(data).items(), first_member, first_member + 40))
    photos = [own[turn] for turn in range(5) for own in members.values()]
    trials = [(photos[number % len(photos)], seed + number) for number in range(count)]
    tricks: tuple[Trick, ...] = ("bent", "rod", "dome")
    for trick in tricks:
        clips = [Clip(partial(_print, photo, each, trick), 10) for photo, each in trials]
        yield ClipSet(f"Prints: {trick}", members, clips)
    speakers = _videos(data, "grid")
    for label, is_cut_out in (("Prints with holes", False), ("Faces cut out, with holes", True)):
        clips = [
            Clip(partial(_mask, photo, speakers[each % len(speakers)], each, is_cut_out), _GRID_FPS)
            for photo, each in trials
        ]
        yield ClipSet(label, members, clips)
    rooms = sorted((data / "nuaa/live").glob("*/*.jpg"))
    clips = [
        Clip(partial(_screen, speakers[each % len(speakers)], rooms[7 * each % len(rooms)], each), _GRID_FPS)
        for _, each in trials
    ]
    yield ClipSet("Screens", _first_clips(data, "grid"), clips)


def nuaa_runs(folder: Path) -> list[list[Path]]:
    runs = defaultdict(list)
    for path in natsorted(folder.glob("*/*.jpg")):
        runs[path.stem.rpartition("_")[0]].append(path)
    return list(runs.values())


def nuaa_members(data: Path) -> Members:
    return {person.name: natsorted(person.iterdir())[::8] for person in sorted((data / "nuaa/live").iterdir())}


def lfw_members(data: Path) -> Members:
    people = {person.name: sorted(person.iterdir()) for person in sorted((data / "lfw").iterdir())}
    return {name: photos[:5] for name, photos in people.items() if len(photos) >= 10}


def _videos(data: Path, kind: str) -> list[Path]:
    return sorted((data / "clips" / kind).glob("*/*"))


def _first_clips(data: Path, kind: str) -> Members:
    return {person.name: sorted(person.iterdir())[:1] for person in sorted((data / "clips" / kind).iterdir())}


def _photos(paths: list[Path]) -> Iterator[Image]:
    return (read_photo(path).image for path in paths)


def _video(path: Path, fps: float | None, change: Change) -> Clip:
    own_fps = VideoFile(path).fps
    step = round(own_fps / (fps or own_fps))
    return Clip(lambda: (change(frame.image) for frame in islice(VideoFile(path), 0, None, step)), own_fps / step)


def _with_height(image: Image, height: int) -> Image:
    factor = height / len(image)
    return np.asarray(cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA), np.uint8)


def _small(image: Image) -> Image:
    """The eyes are then about 28 pixels apart."""
    return _with_height(image, 170)


def _dim(rng: np.random.Generator, image: Image) -> Image:
    return rng.normal(_with_height(image, _GRID_HEIGHT) / 3, 3).clip(0, 255).astype(np.uint8)


def _grey(image: Image) -> Image:
    return np.asarray(cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB), np.uint8)


_landmarker = cache(LiteRtLandmarker)


def _subject(image: Image) -> Landmarks:
    return min(_landmarker().find(image, thorough=True), key=lambda face: off_centre(face, image))


@cache
def _speaker(path: Path) -> list[tuple[Image, Landmarks]]:
    """Without any damaged frame, in which there is no face."""
    images = (_with_height(frame.image, _GRID_HEIGHT) for frame in VideoFile(path))
    return [(image, faces[0]) for image in images if (faces := _landmarker().find(image))]


def _print(path: Path, seed: int, trick: Trick) -> Iterator[Image]:
    photo = read_photo(path).image
    return print_clip(photo, _subject(photo), seed, 10, trick)


def _mask(path: Path, speaker: Path, seed: int, is_cut_out: bool) -> Iterator[Image]:
    photo, rng = read_photo(path).image, np.random.default_rng(seed)
    opening, follows_head = OPENINGS[rng.integers(len(OPENINGS))], rng.random() < 0.5
    return mask_clip(photo, _subject(photo), _speaker(speaker), seed, opening, follows_head, is_cut_out)


def _screen(speaker: Path, room: Path, seed: int) -> Iterator[Image]:
    """The room is the left quarter of a webcam's frame, in which there is no face."""
    video = [image for image, _ in _speaker(speaker)]
    return screen_clip(video, read_photo(room).image[:, :160], seed, _GRID_FPS)
