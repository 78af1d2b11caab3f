"""Clips of a real speaker behind a print of somebody else, through which their own eyes or mouth show."""

from collections.abc import Iterator, Sequence
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.vision.face import MOUTH_CORNERS, NOSE_BASE, Image, Landmarks

Opening = Literal["eyes", "mouth", "eyes and mouth", "lower half"]
OPENINGS: tuple[Opening, ...] = ("eyes", "mouth", "eyes and mouth", "lower half")

_FIRM_POINTS = [33, 133, 263, 362, 168, 1, 2, 10, 234, 454]  # that speech does not move


def mask_clip(
    photo: Image,
    pictured: Landmarks,
    speaker: Sequence[tuple[Image, Landmarks]],
    seed: int,
    opening: Opening,
    follows_head: bool,
    is_cut_out: bool = False,
) -> Iterator[Image]:
    """The print is a rectangle of any size from the head's to the whole photo's, or else cut out along the face."""
    rng = np.random.default_rng(seed)
    paper = _cut_out(photo, pictured) if is_cut_out else _rectangle(photo, pictured, rng)
    _open(paper, pictured, opening, rng)
    on_first = _similarity(_anchors(pictured), _anchors(speaker[0][1]))
    for frame, face in speaker:
        placing = on_first
        if follows_head:
            placing = _similarity(speaker[0][1].points[_FIRM_POINTS, :2], face.points[_FIRM_POINTS, :2]) @ on_first
        size = frame.shape[1], frame.shape[0]
        cover = cv2.warpAffine(paper, placing[:2], size)[..., None]
        front = cv2.warpAffine(photo, placing[:2], size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        grain = rng.standard_normal((*frame.shape[:2], 1), np.float32)
        yield (cover * (front + 1.5 * grain) + (1 - cover) * frame).clip(0, 255).astype(np.uint8)


def _anchors(face: Landmarks) -> NDArray[np.float32]:
    return np.vstack([face.eyes, face.points[MOUTH_CORNERS, :2].mean(axis=0)])


def _similarity(source: NDArray[np.float32], target: NDArray[np.float32]) -> NDArray[np.float64]:
    origins, ends = (points @ np.array([1, 1j]) for points in (source, target))
    turn, shift = np.polyfit(origins, ends, 1)
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]])


def _rectangle(photo: Image, face: Landmarks, rng: np.random.Generator) -> NDArray[np.float32]:
    paper = np.zeros(photo.shape[:2], np.float32)
    half_width = min(rng.uniform(1.5, 4), 3.2) * face.eye_distance
    reach = np.array([half_width, 1.3 * half_width])
    low, high = (np.round(face.box.centre + sign * reach).astype(int).tolist() for sign in (-1, 1))
    cv2.rectangle(paper, low, high, 1, cv2.FILLED)
    return paper


def _cut_out(photo: Image, face: Landmarks) -> NDArray[np.float32]:
    paper = np.zeros(photo.shape[:2], np.float32)
    cv2.fillConvexPoly(paper, cv2.convexHull(face.points[:, :2].round().astype(np.int32)), 1)
    return paper


def _open(paper: NDArray[np.float32], face: Landmarks, opening: Opening, rng: np.random.Generator) -> None:
    def hole(centre: NDArray[np.float32], half_width: float, half_height: float) -> None:
        axes = np.round(np.array([half_width, half_height]) * size).astype(int).tolist()
        cv2.ellipse(paper, centre.round().astype(int).tolist(), axes, np.degrees(face.roll), 0, 360, 0, cv2.FILLED)

    size = face.eye_distance * rng.uniform(0.85, 1.25)
    if "eyes" in opening:
        for eye in face.eyes:
            hole(eye, 0.27, 0.15)
    if "mouth" in opening:
        hole(face.points[MOUTH_CORNERS, :2].mean(axis=0), 0.5, 0.28)
    if opening == "lower half":
        paper[round(face.points[NOSE_BASE, 1] + rng.uniform(-0.1, 0.1) * size) :] = 0
