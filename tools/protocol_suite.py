"""The open-set protocols on which thresholds are set and accuracy is reported, with each one's target."""

import random
import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from tqdm import tqdm

from edge.service.protocols import Protocol, read_protocol
from edge.vision.face import Image, Landmarks
from edge.vision.landmarker import LiteRtLandmarker
from edge.vision.photos import read_photo
from edge.vision.sighting import off_centre

DRAWS = 12
_MASK_OUTLINE = [234, 93, 132, 58, 172, 136, 150, 176, 152, 400, 379, 365, 397, 288, 361, 323, 454, 195]
_CLOTHS = [(20, 20, 20), (128, 128, 128), (235, 235, 235), (140, 190, 225)]


@dataclass(frozen=True)
class Row:
    name: str
    draws: list[Protocol]  # their trials are pooled
    fpir_target: float
    altered: bool = False


def suite(data: Path, scratch: Path) -> list[Row]:
    """Altered copies of the LFW photos are written into `scratch`, unless they are there."""
    lfw, nuaa_a, nuaa_b, orl, yaleb = (
        read_protocol(data / "protocols" / f"{name}.csv") for name in ("lfw", "nuaa-a", "nuaa-b", "orl", "yaleb")
    )
    chance = random.Random(0)
    few = {
        count: [only(lfw, chance.sample(sorted(lfw.enrol), count), lfw.strangers) for _ in range(DRAWS)]
        for count in (1, 2, 5)
    }
    everybody = nuaa_a.strangers + nuaa_b.strangers
    alone = [only(half, [person], everybody) for half in (nuaa_a, nuaa_b) for person in half.enrol]
    return [
        Row("LFW, 79 enrolled", [lfw], 0.001),
        *(Row(f"LFW, {count} enrolled", draws, 0.0005) for count, draws in few.items()),
        Row("NUAA a", [nuaa_a], 0.003),
        Row("NUAA b", [nuaa_b], 0.003),
        Row("NUAA, each alone", alone, 0.003),
        Row("ORL", [orl], 0),
        Row("Yale B", [yaleb], 0.002),
        Row("LFW, lower face covered", [covered(lfw, "mask", scratch)], 0.002, altered=True),
        Row("LFW, eyes covered", [covered(lfw, "eyes", scratch)], 0.002, altered=True),
        Row("LFW, enrolled and seen at night", [at_night(lfw, scratch)], 1, altered=True),  # reported only
    ]


def only(protocol: Protocol, people: list[str], strangers: list[tuple[str, Path]]) -> Protocol:
    return Protocol(
        {person: protocol.enrol[person] for person in people},
        [probe for probe in protocol.probes if probe[0] in people],
        [stranger for stranger in strangers if stranger[0] not in people],
    )


def covered(protocol: Protocol, part: str, scratch: Path) -> Protocol:
    landmarker = LiteRtLandmarker()
    (scratch / part).mkdir(parents=True, exist_ok=True)

    def copy(path: Path) -> Path:
        target = scratch / part / f"{path.stem}.bmp"
        if not target.exists():
            image = read_photo(path).image.copy()
            if faces := landmarker.find(image, thorough=True):
                chance = np.random.default_rng(zlib.crc32(path.name.encode()))
                paint(image, min(faces, key=lambda face: off_centre(face, image)), part, chance)
            PIL.Image.fromarray(image).save(target)
        return target

    probes, strangers = (
        [(person, copy(path)) for person, path in tqdm(photos, f"covering: {part}", disable=None)]
        for photos in (protocol.probes, protocol.strangers)
    )
    return Protocol(protocol.enrol, probes, strangers)


def at_night(protocol: Protocol, scratch: Path) -> Protocol:
    (scratch / "night").mkdir(parents=True, exist_ok=True)

    def copy(path: Path) -> Path:
        target = scratch / "night" / path.name
        if not target.exists():
            grey = read_photo(path).image.mean(axis=2)
            dim = np.random.default_rng(zlib.crc32(path.name.encode())).normal(0.4 * grey, 4)
            PIL.Image.fromarray(dim.clip(0, 255).astype(np.uint8)).save(target, quality=60)
        return target

    return Protocol(
        {person: list(map(copy, paths)) for person, paths in protocol.enrol.items()},
        [(person, copy(path)) for person, path in protocol.probes],
        [(person, copy(path)) for person, path in protocol.strangers],
    )


def paint(image: Image, face: Landmarks, part: str, chance: np.random.Generator) -> None:
    """A mask from the bridge of the nose to the chin, or a band over the eyes, in shaded, grainy cloth."""
    if part == "mask":
        outline, cloth = face.points[_MASK_OUTLINE, :2], _CLOTHS[chance.integers(len(_CLOTHS))]
    else:
        left, right = face.eyes
        across = right - left
        down = np.array([-across[1], across[0]])
        ends = (left - across / 2, right + across / 2)
        outline = np.array([ends[0] - down / 4, ends[1] - down / 4, ends[1] + down / 4, ends[0] + down / 4])
        cloth = _CLOTHS[chance.choice(len(_CLOTHS), p=(0.7, 0.1, 0.1, 0.1))]
    inside = cv2.fillPoly(np.zeros(image.shape[:2], np.uint8), [outline.round().astype(np.int32)], [1]) > 0
    noise = chance.normal(size=image.shape[:2])
    texture = chance.choice([0, 1]) * (2 * noise + 150 * cv2.GaussianBlur(noise, (0, 0), 6))
    image[inside] = (texture[inside][:, None] + cloth).clip(0, 255)
