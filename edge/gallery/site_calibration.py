"""`lassogate calibrate`: how often strangers would be named here, and a threshold that keeps it rare."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edge.errors import LassogateError, UnusableFileError
from edge.gallery.engine import Engine
from edge.gallery.loader import GalleryLoader
from edge.gallery.stills import faces_in
from edge.recognition.calibration import StrangerModel, members_as_strangers, site_calibration
from edge.recognition.evidence import AnyGallery
from edge.recognition.settings import LEVELS
from edge.site.state import State

# Channels with no shipped threshold rest on this calibration alone.
FEWEST_TRIALS, FEWEST_PEOPLE = 30, 5
_SPREAD_FACES = 1200


@dataclass(frozen=True, slots=True)
class Calibrated:
    """What a calibration found, and what it changed."""

    member_trials: int
    non_member_trials: int
    target_rate: float
    rate_before: float | None  # None where nobody could be named
    rate_after: float
    threshold_before: float | None
    threshold_after: float
    named_before: list[str]  # non-members' photos that the old threshold gave a name


def calibrate(
    state: State, engine: Engine, non_members: Sequence[Path], done: Callable[[Path, str | None], None]
) -> Calibrated:
    """`done` is told of each photo, with the reason if it was skipped."""
    loader = GalleryLoader(state, state.config, engine.profile)
    before = loader.recogniser()
    gallery = before.gallery
    if gallery is None:
        raise LassogateError("nobody is enrolled, so there is nothing to calibrate")
    inside = members_as_strangers(gallery)
    outside = _non_member_strengths(engine, gallery, non_members, done)
    if non_members and not outside:
        raise LassogateError("none of the non-members' photos could be used")
    people, is_shipped = len(gallery.people), engine.profile.calibration is not None
    strengths = [*inside, *outside.values()]
    enough = len(outside) >= FEWEST_TRIALS or (people >= FEWEST_PEOPLE and len(strengths) >= FEWEST_TRIALS)
    if not (strengths if is_shipped else enough):
        needed = "2 people" if is_shipped else f"{FEWEST_PEOPLE} people and {FEWEST_TRIALS} faces"
        raise LassogateError(f"calibration needs {needed} enrolled, or a folder of {FEWEST_TRIALS} non-members' photos")

    if outside or not is_shipped:
        site = site_calibration(list(outside.values()) if is_shipped else strengths, people)
        loader.store_site_calibration(replace(site, within_visit=_spread_limit(gallery, engine)))
    old, new = before.threshold, loader.recogniser().threshold
    models = [StrangerModel(group) for group in (inside, list(outside.values())) if group]
    return Calibrated(
        member_trials=len(inside),
        non_member_trials=len(outside),
        target_rate=LEVELS[state.config.recognition.security].false_accept_rate,
        rate_before=max(model.rate_at(old) for model in models) if before.is_calibrated else None,
        rate_after=max(model.rate_at(new) for model in models),
        threshold_before=old if before.is_calibrated else None,
        threshold_after=new,
        named_before=[str(path) for path, strength in outside.items() if before.is_calibrated and strength >= old],
    )


def _non_member_strengths(
    engine: Engine, gallery: AnyGallery, photos: Sequence[Path], done: Callable[[Path, str | None], None]
) -> dict[Path, float]:
    strengths = {}
    for path in photos:
        try:
            usable = [face.probe for face in faces_in(path, engine) if not face.flaw]
            if not usable:
                raise UnusableFileError("no usable face found")
        except UnusableFileError as fault:
            done(path, str(fault))
            continue
        evidence = gallery.weigh(usable[0].thorough_description)
        strengths[path] = float(evidence.strength.max())
        done(path, None)
    return strengths


def _spread_limit(gallery: AnyGallery, engine: Engine) -> float:
    """The usual distance between two of the enrolled faces, most of which show different people."""
    vectors = np.array([face[engine.profile.main_channel] for _, face in gallery.spread_of_faces(_SPREAD_FACES)])
    return max(float(np.sqrt(2 * vectors.var(axis=0).sum())), 1.0)
