"""Copies of a protocol's photos with a part of the face covered, or as if taken at night."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import PIL.Image

from edge.lab.protocols import Protocol
from edge.vision.landmarker import LiteRtLandmarker
from edge.vision.measured_face import off_centre
from edge.vision.photos import read_photo
from edge.vision.still_search import find_in_still
from tools.degradations import paint

Alteration = Callable[[Path], Path]  # from a photo to its copy, which is made unless it is there
_landmarker = cache(LiteRtLandmarker)


def covering(part: str, scratch: Path) -> Alteration:
    def copy(photo: Path) -> Path:
        target = _target(photo, scratch / part, ".bmp")
        if not target.exists():
            image = read_photo(photo).image.copy()
            if faces := find_in_still(_landmarker(), image):
                paint(image, min(faces, key=lambda face: off_centre(face, image)), part, _chance_for(photo))
            PIL.Image.fromarray(image).save(target)
        return target

    return copy


def darkening(scratch: Path) -> Alteration:
    def copy(photo: Path) -> Path:
        target = _target(photo, scratch / "night", ".jpg")
        if not target.exists():
            dim = _chance_for(photo).normal(0.4 * read_photo(photo).image.mean(axis=2), 4)
            PIL.Image.fromarray(dim.clip(0, 255).astype(np.uint8)).save(target, quality=60)
        return target

    return copy


def with_visitors(protocol: Protocol, alter: Alteration) -> Protocol:
    probes = [(person, alter(photo)) for person, photo in protocol.probes]
    strangers = [(person, alter(photo)) for person, photo in protocol.strangers]
    return Protocol(protocol.enrol, probes, strangers)


def with_everybody(protocol: Protocol, alter: Alteration) -> Protocol:
    enrol = {person: list(map(alter, photos)) for person, photos in protocol.enrol.items()}
    return replace(with_visitors(protocol, alter), enrol=enrol)


def _target(photo: Path, folder: Path, suffix: str) -> Path:
    (folder / photo.parent.name).mkdir(parents=True, exist_ok=True)
    return folder / photo.parent.name / (photo.stem + suffix)


def _chance_for(photo: Path) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(photo.name.encode()))
