"""Whether a head has moved by itself between two frames of a fixed camera.

It takes two things at once. Something around the head stays where it was, which a picture that is moved, bent or
moulded cannot arrange. And the face turns as a solid, which a picture that is cut out and worn cannot.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.vision.face import Points
from edge.vision.face_view import EYES_PX, WINDOW_PX, FaceView, Field, Placing
from edge.vision.relief import Relief

# On the forehead, the bridge of the nose, the temples and the cheeks, which neither speech nor a hole in a print moves.
_FIRM_POINTS = [10, 151, 9, 168, 6, 197, 5, 67, 297, 105, 334, 54, 284, 21, 251, 116, 345, 118, 347, 50, 280, 123, 352]
_FIRM_POINTS += [109, 338, 69, 299]
_LEAST_SHIFT_PX, _MOST_SHIFT_PX = 0.2, 8

_CELLS = 20  # along the window's side
_TEXTURED, _NOISE = 3e-4, 1e-4  # mean squared detail
_CLEARLY = 3  # times the error of the other explanation
_FEWEST_CARRIED = 4
# For each cell that stays still, this share of one may go with the face, as a hat does, or move as a passer-by does.
_CARRIED_ALLOWED, _ASTRAY_ALLOWED = 0.15, 1.2

# The cells' middles, in eye distances from the middle of the face.
_Y, _X = (np.indices((_CELLS, _CELLS)) + 0.5 - _CELLS / 2) * WINDOW_PX / _CELLS / EYES_PX
_HEAD = (_X / 2.1) ** 2 + (np.minimum(_Y + 0.3, 0) / 2.8) ** 2 < 1  # with room for hair
_BESIDE = ~_HEAD & (_Y <= 1.1)
_BELOW = (_Y > 1.1) & ~((np.abs(_X) < 1) & (_Y < 2))  # without the chin and the throat


class Movement(Enum):
    UNCLEAR = auto()  # none, or too little to tell
    OWN = auto()
    WITH_SURROUNDINGS = auto()  # as a picture moves


class _Cells(NamedTuple):
    """Which of the window's cells have stayed still, have gone with the face, or have moved in some other way."""

    still: NDArray[np.bool_]
    carried: NDArray[np.bool_]
    astray: NDArray[np.bool_]


def movement_since(earlier_views: Sequence[FaceView], view: FaceView) -> Movement:
    """Compares with the oldest view that is near enough, and with one halfway there."""
    here = view.points_in(view.window)
    near = [each for each in earlier_views if _shift_between(each.points_in(view.window), here) < _MOST_SHIFT_PX]
    if not near:
        return Movement.UNCLEAR
    relief = Relief(here)
    found = {_movement(near[index], view, relief) for index in {0, len(near) // 2}}
    if Movement.WITH_SURROUNDINGS in found:
        return Movement.WITH_SURROUNDINGS
    return Movement.OWN if Movement.OWN in found else Movement.UNCLEAR


def _movement(earlier: FaceView, later: FaceView, relief: Relief) -> Movement:
    unmoved, here = earlier.detail_in(later.window), later.points_in(later.window)
    motion = _face_motion(unmoved, later.detail, earlier.points_in(later.window), here)
    if motion is None or _shift_between(here[:, :2] @ motion[:2, :2].T + motion[:2, 2], here) < _LEAST_SHIFT_PX:
        return Movement.UNCLEAR
    moved = earlier.detail_in(later.window @ motion)
    is_solid = relief.shows_solid_turn(moved, later.detail)
    if is_solid is None or not relief.has_moved(unmoved, moved, later.detail):
        return Movement.UNCLEAR
    cells = _sort_cells(unmoved, moved, later.detail)
    still, carried, astray = (np.count_nonzero(each & _BESIDE) for each in cells)
    if carried >= _FEWEST_CARRIED and carried > still:
        return Movement.WITH_SURROUNDINGS
    is_background_fixed = carried <= 1 + _CARRIED_ALLOWED * still and astray <= 2 + _ASTRAY_ALLOWED * still
    has_left_something_behind = bool(np.any(cells.still & (_BESIDE | _BELOW)))
    return Movement.OWN if is_background_fixed and has_left_something_behind and is_solid else Movement.UNCLEAR


def _shift_between(one: NDArray[np.floating], other: Points) -> float:
    return float(np.median(np.linalg.norm(one[_FIRM_POINTS, :2] - other[_FIRM_POINTS, :2], axis=1)))


def _face_motion(earlier: Field, later: Field, there: Points, here: Points) -> Placing | None:
    """The affine map from the later face to the earlier. The mesh only says where to search, and the pixels decide."""
    starts, guesses = (np.ascontiguousarray(points[_FIRM_POINTS, :2]) for points in (here, there))
    ends, status, _ = cv2.calcOpticalFlowPyrLK(
        _as_bytes(later),
        _as_bytes(earlier),
        starts,
        guesses,
        winSize=(11, 11),
        maxLevel=0,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    is_found = status.ravel() == 1
    if np.count_nonzero(is_found) <= len(starts) / 2:
        return None
    motion, _ = cv2.estimateAffine2D(starts[is_found], ends[is_found], method=cv2.LMEDS)
    return None if motion is None else np.vstack([motion, [0, 0, 1]])


def _as_bytes(detail: Field) -> NDArray[np.uint8]:
    return np.asarray(np.clip(128 + 500 * np.nan_to_num(detail), 0, 255), np.uint8)


def _sort_cells(unmoved: Field, moved: Field, later: Field) -> _Cells:
    """`unmoved` and `moved` are the earlier frame as it was, and as it would be if all had gone with the face."""
    is_seen = np.isfinite(unmoved + moved + later)
    texture, error_if_still, error_if_carried = (
        cv2.resize(np.where(is_seen, field**2, 0), (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
        for field in (later, later - unmoved, later - moved)
    )
    is_textured = texture > _TEXTURED
    still = is_textured & (error_if_carried > _CLEARLY * error_if_still + _NOISE) & (error_if_still < 0.25 * texture)
    carried = is_textured & (error_if_still > _CLEARLY * error_if_carried + _NOISE) & (error_if_carried < 0.5 * texture)
    return _Cells(still, carried, is_textured & (error_if_still > 0.4 * texture) & ~carried)
