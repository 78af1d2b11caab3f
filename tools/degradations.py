"""Faces as poorer cameras, careless crops and covers would leave them, for fitting and for trials."""

import cv2
import numpy as np

from edge.vision.align import FACE_SIDE
from edge.vision.face import CHIN, AlignedFace, Image, Landmarks

_MASK_OUTLINE = [234, 93, 132, 58, 172, 136, 150, 176, 152, 400, 379, 365, 397, 288, 361, 323, 454, 195]
_CLOTHS = [(20, 20, 20), (128, 128, 128), (235, 235, 235), (140, 190, 225)]


def degraded(face: AlignedFace, chance: np.random.Generator) -> AlignedFace:
    """As a poorer camera might see it, lit from one side."""
    y, x = np.mgrid[-1 : 1 : FACE_SIDE * 1j, -1 : 1 : FACE_SIDE * 1j]
    angle = chance.uniform(0, 2 * np.pi)
    side = np.tanh((x * np.cos(angle) + y * np.sin(angle)) * chance.uniform(1, 6))
    light = np.exp(side * chance.uniform(0, 0.8) + chance.uniform(-1, 0.3))
    image = cv2.GaussianBlur(face.image, (0, 0), chance.uniform(0.3, 1.5)) * light[..., None]
    image += chance.normal(0, chance.uniform(0, 4), (FACE_SIDE, FACE_SIDE, 1))
    return AlignedFace(image.clip(0, 255).astype(np.uint8), face.landmarks)


def murky(face: AlignedFace, chance: np.random.Generator) -> AlignedFace:
    """As a camera at its highest gain might see it: dim, grainy, and half the time grey."""
    image = face.image.mean(axis=2, keepdims=True).repeat(3, axis=2) if chance.random() < 0.5 else face.image
    gain, side = chance.uniform(0.3, 1), int(chance.uniform(100, FACE_SIDE))
    grain = cv2.resize(chance.normal(0, chance.uniform(4, 16), (side, side)), (FACE_SIDE, FACE_SIDE))
    return AlignedFace((gain * (image + grain[..., None])).clip(0, 255).astype(np.uint8), face.landmarks)


def tightly_cropped(face: AlignedFace, chance: np.random.Generator) -> AlignedFace:
    """As if the image ended at about the brows, the cheeks and the chin. More often than not, it is also grey."""
    image = face.image.mean(axis=2, keepdims=True).repeat(3, axis=2) if chance.random() < 0.6 else face.image
    box = face.landmarks.box
    top = face.landmarks.eyes[0, 1] - chance.uniform(14, 40)
    bottom = face.landmarks.points[CHIN, 1] - chance.uniform(0, 22)
    left, right = box.x + chance.uniform(0, 14), box.x + box.width - chance.uniform(0, 14)
    # Alignment fills what lies beyond an image by repeating its edge.
    rows = np.arange(FACE_SIDE).clip(int(top), int(bottom))
    columns = np.arange(FACE_SIDE).clip(int(left), int(right))
    return AlignedFace(image[rows][:, columns].astype(np.uint8), face.landmarks)


def masked(face: AlignedFace, chance: np.random.Generator) -> AlignedFace:
    image = face.image.copy()
    paint(image, face.landmarks, "mask", chance)
    return AlignedFace(image, face.landmarks)


def behind_a_sheet(face: AlignedFace, photo: AlignedFace, chance: np.random.Generator) -> AlignedFace:
    """All four boxes hidden, but for their top edge at times, by a plain, grainy, striped or cluttered sheet."""
    shape = (FACE_SIDE, FACE_SIDE)
    y, x = np.indices(shape)
    angle, smoothness = chance.uniform(0, np.pi), chance.uniform(1, 12)
    corner = np.rot90(photo.image[:48, :48, 1], int(chance.integers(4)))  # hair, hats and scenery
    patterns = [
        np.zeros(shape),
        chance.normal(size=shape),
        cv2.GaussianBlur(chance.normal(size=shape), (0, 0), smoothness),
        np.sin((x * np.cos(angle) + y * np.sin(angle)) / smoothness),
        cv2.resize(corner.astype(float), shape),
    ]
    sheet = np.full(shape, chance.uniform(10, 245))
    for pattern in (patterns[kind] for kind in chance.integers(len(patterns), size=2)):
        sheet += (pattern - pattern.mean()) / max(pattern.std(), 1e-6) * 2 ** chance.uniform(-1, 5)
    image = face.image.copy()
    top = int(face.landmarks.eyes[0, 1] - chance.uniform(11, 30))
    image[top:] = sheet.clip(0, 255)[top:, :, None]
    return AlignedFace(image, face.landmarks)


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
