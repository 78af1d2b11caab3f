"""Whether a face has moved as a solid head does, whose nose goes further than its cheeks when it turns."""

from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.vision.face import INNER_EYE_CORNERS, OUTER_EYE_CORNERS, Points
from edge.vision.face_view import EYES_PX, WINDOW_PX, Field

_SIDE = 100
_CORNER = (WINDOW_PX - _SIDE) // 2
_FACE = np.s_[_CORNER : _CORNER + _SIDE, _CORNER : _CORNER + _SIDE]
_ROWS, _COLUMNS = (np.indices((_SIDE, _SIDE), np.float32) - _SIDE / 2) / EYES_PX
# Holes for the eyes and the mouth, and whatever shows beside or beneath a print, must lie outside the part that counts.
_UPPER_FACE = [10, 297, 284, 389, 454, 352, 358, 2, 129, 123, 234, 162, 54, 67]
_EYE_AXES_PX = (14, 10)
# The same turn must show in both of these parts. In one alone, a strong edge at its border can mimic it.
_INSETS_PX = (2, 4)
_FEWEST_PIXELS = 300
_MOST_MISMATCH = 0.15
_LEAST_TURN_PX, _LEAST_GAIN, _LEAST_SHARE = 0.3, 0.03, 2e-4
_CLEARLY_MOVED = 1.6  # times the error that is left once the movement is allowed for


class _Turn(NamedTuple):
    """What is left of a face's movement once all that a flat picture can do has been taken out."""

    shift_px: complex  # by which a point moves further for each eye distance that it is nearer
    gain: float  # the change that this explains, over the change that stays unexplained
    mismatch: float  # the unexplained change, over the face's own detail

    @property
    def is_clear(self) -> bool:
        explained_share = self.gain * self.mismatch
        return abs(self.shift_px) >= _LEAST_TURN_PX and self.gain >= _LEAST_GAIN and explained_share >= _LEAST_SHARE


class Relief:
    """The mesh's guess at the depth of the upper face, in one window."""

    def __init__(self, points: Points) -> None:
        places = points[:, :2] - _CORNER
        is_inside = ((places >= 0) & (places < _SIDE - 1)).all(axis=1)
        columns, rows = places[is_inside].round().astype(int).T
        weights, nearness = np.zeros((2, _SIDE, _SIDE), np.float32)
        weights[rows, columns] = 1
        nearness[rows, columns] = -points[is_inside, 2] / EYES_PX
        self._nearness = cv2.GaussianBlur(nearness, (0, 0), 2.5) / (cv2.GaussianBlur(weights, (0, 0), 2.5) + 1e-7)

        outline = np.zeros((_SIDE, _SIDE), np.uint8)
        cv2.fillConvexPoly(outline, cv2.convexHull(places[_UPPER_FACE].round().astype(np.int32)), 1)
        parts = [cv2.erode(outline, np.ones((2 * inset + 1,) * 2, np.uint8)) for inset in _INSETS_PX]
        left, right = (places[OUTER_EYE_CORNERS] + places[INNER_EYE_CORNERS]) / 2
        roll = float(np.degrees(np.arctan2(*(right - left)[::-1])))
        for part, eye in product(parts, (left, right)):
            cv2.ellipse(part, eye.round().astype(int).tolist(), _EYE_AXES_PX, roll, 0, 360, 0, cv2.FILLED)
        self._parts = [part > 0 for part in parts]

    def has_moved(self, unmoved: Field, moved: Field, later: Field) -> bool:
        """Whether the face itself has moved, and not only something behind it."""
        used = self._parts[-1] & np.isfinite(unmoved[_FACE] + moved[_FACE] + later[_FACE])
        if_still, if_moved = (np.sum((later[_FACE] - earlier[_FACE])[used] ** 2) for earlier in (unmoved, moved))
        return bool(if_still > _CLEARLY_MOVED * if_moved)

    def shows_solid_turn(self, moved: Field, later: Field) -> bool | None:
        """`moved` is the earlier frame, laid over the later as well as a flat picture can be.

        None if the two do not show the same face in nearly the same pose.
        """
        wide, narrow = (self._turn(moved[_FACE], later[_FACE], part) for part in self._parts)
        if wide is None or narrow is None or min(wide.mismatch, narrow.mismatch) > _MOST_MISMATCH:
            return None
        do_agree = abs(wide.shift_px - narrow.shift_px) < abs(wide.shift_px + narrow.shift_px) / 2
        return do_agree and wide.is_clear and narrow.is_clear

    def _turn(self, moved: Field, later: Field, part: NDArray[np.bool_]) -> _Turn | None:
        """The difference is fitted by least squares, with and without a shift in proportion to the depth."""
        mean = (moved + later) / 2
        slopes = [cv2.Sobel(mean, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1))]
        used = part & np.isfinite(slopes[0] + slopes[1])
        if np.count_nonzero(used) < _FEWEST_PIXELS:
            return None
        change, detail = (later - moved)[used], mean[used]
        across, down = (slope[used] for slope in slopes)
        x, y, nearness = _COLUMNS[used], _ROWS[used], self._nearness[used]
        flat = [across, down, across * x, across * y, down * x, down * y, detail]  # the last is a change of contrast
        _, flat_error = _fit(flat, change)
        weights, solid_error = _fit([*flat, across * nearness, down * nearness], change)
        mismatch = solid_error / max(float(detail @ detail), 1e-9)
        return _Turn(complex(*weights[-2:]), flat_error / solid_error - 1, mismatch)


def _fit(terms: list[Field], change: Field) -> tuple[Field, float]:
    """The weights, and the squared error."""
    rows = np.array(terms, np.float64)
    weights = np.linalg.solve(rows @ rows.T + 1e-9 * np.eye(len(rows)), rows @ change)
    return weights.astype(np.float32), max(float(np.sum((change - weights @ rows) ** 2)), 1e-9)
