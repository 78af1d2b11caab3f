"""Three things that a face does and a print cannot.

Landmarks only propose each, since blur, glare or a finger can move them. The pixels must then show that the
one part changed while the rest of the face stayed as it was. Each function takes the recent faces of one
face, and returns those that show the cue, if it was completed in the last of them.
"""

import math
import operator
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

from edge.vision.timed_face import Patch, TimedFace

_EYES = (Patch((33, 133), 24, 12), Patch((362, 263), 24, 12))
_BROWS = (Patch((105,), 30, 12, -2), Patch((334,), 30, 12, -2))
_NOSE = Patch((2,), 40, 20, -8)
_CHEEKS = (Patch((118,), 28, 14, 4), Patch((347,), 28, 14, 4))
_FIRM_FEATURES = (*_BROWS, _NOSE)
# Whatever is passed over the eyes or the mouth must cross some of these.
_AROUND_EYES = (
    *(Patch((168,), 14, 24), Patch((127,), 20, 24, -4), Patch((356,), 20, 24, -4)),
    *(Patch((151,), 60, 14), *_CHEEKS, _NOSE),
)
# The bridge of the nose, and the head's outline on either side.
_LEVEL_WITH_EYES = (Patch((168,), 16, 24, 2), Patch((127,), 36, 28, -4), Patch((356,), 36, 28, -4))
_AROUND_MOUTH = (Patch((138,), 20, 28, -6), Patch((367,), 20, 28, -6), *_CHEEKS, _NOSE)
_MOUTH, _UPPER_LIP, _LOWER_LIP = Patch((13, 14), 36, 18), Patch((0,), 32, 10, -2), Patch((17,), 32, 10, 1)
_LIP_MIDDLES = (Patch((0,), 20, 20), Patch((17,), 20, 14, 1))
_CHIN = Patch((152,), 40, 16)
_NOSE_TIP, _BETWEEN_BROWS = Patch((1,), 20, 14), Patch((9,), 30, 14)
_EYE_CORNERS = (Patch((133,), 16, 12), Patch((362,), 16, 12))
_MOUTH_CORNERS = (Patch((61,), 16, 12), Patch((291,), 16, 12))

_STEADY = 0.9  # likeness of the firm features
_LIDS_SHUT, _LIDS_REOPENED = 0.7, 0.5  # share of the opening that is left; share of the loss that is regained
_CHANGED_EYE, _EYES_OVER_SURROUNDINGS, _UNCROSSED = 0.88, 2.2, 0.85
_LIP_TRAVEL, _LIP_TRAVEL_PX = 0.1, 3.5  # by the mesh, and by the pixels
_CHANGED_MOUTH, _SAME_LIP, _MOUTH_OVER_SURROUNDINGS = 0.75, 0.75, 3.0
_CHIN_PAST_LIP_PX, _LIP_ECHO = 1.5, 0.5
_TURN_DEGREES, _MOST_YAW = (24, 40), 35
_WHOLE_TURN, _BACKWARDS, _HALF_TURN = (3.5, 1.5, 0.6), (2.5, 1.5, 0.5), (2, -math.inf, 0.5)  # the least relief


def blink(faces: Sequence[TimedFace]) -> list[TimedFace]:
    *earlier, after = faces
    if len(earlier) < 2:
        return []
    at = min(range(1, len(earlier)), key=lambda index: sum(earlier[index].eyes_open))
    shut, widest = earlier[at], max(sum(face.eyes_open) for face in earlier[:at])
    before = next(face for face in reversed(earlier[:at]) if sum(face.eyes_open) >= 0.9 * widest)
    for was, least, now in zip(before.eyes_open, shut.eyes_open, after.eyes_open, strict=True):
        if least > _LIDS_SHUT * was or now - least < _LIDS_REOPENED * (was - least):
            return []
    is_blink = _only_eyes_differ(before, shut) and _is_steady(after, shut)
    return [before, after] if is_blink and _is_uncrossed(before, shut) and _is_uncrossed(after, shut) else []


def mouth(faces: Sequence[TimedFace]) -> list[TimedFace]:
    *earlier, now = faces
    for other in reversed(earlier):
        if abs(other.lip_gap - now.lip_gap) >= _LIP_TRAVEL:
            closed, parted = sorted((other, now), key=lambda face: face.lip_gap)
            return [closed, parted] if _lips_parted(closed, parted) else []
    return []


def parallax(faces: Sequence[TimedFace]) -> list[TimedFace]:
    *earlier, now = faces
    for index in reversed(range(len(earlier))):
        start = earlier[index]
        if _TURN_DEGREES[0] <= abs(start.yaw - now.yaw) <= _TURN_DEGREES[1]:
            # A turn passes through the poses between; a slip of the mesh, or a second photo, does not.
            middle = (start.yaw + now.yaw) / 2
            halfway = min(earlier[index:], key=lambda face: abs(face.yaw - middle))
            is_turn = abs(halfway.yaw - middle) < 0.3 * abs(start.yaw - now.yaw)
            in_view = max(abs(start.yaw), abs(now.yaw)) <= _MOST_YAW
            return [start, now] if is_turn and in_view and _is_curved_both_ways(start, halfway, now) else []
    return []


def resemblance(one: TimedFace, other: TimedFace) -> float:
    return median(one.compare(other, patch).likeness for patch in _FIRM_FEATURES)


def _is_steady(one: TimedFace, other: TimedFace) -> bool:
    return resemblance(one, other) >= _STEADY and one.compare(other, _NOSE).likeness >= _STEADY


def _most_change(one: TimedFace, other: TimedFace, patches: Sequence[Patch]) -> float:
    return max(one.compare(other, patch).change for patch in patches)


def _only_eyes_differ(before: TimedFace, shut: TimedFace) -> bool:
    eyes = [before.compare(shut, patch, reach=3) for patch in _EYES]
    return (
        max(eye.likeness for eye in eyes) <= _CHANGED_EYE
        and _is_steady(before, shut)
        and min(eye.change for eye in eyes) >= _EYES_OVER_SURROUNDINGS * _most_change(before, shut, _AROUND_EYES)
    )


def _is_uncrossed(opened: TimedFace, shut: TimedFace) -> bool:
    """A rod of the skin's own colour hardly changes the skin, but it breaks the pattern of all that it crosses."""
    return all(opened.compare(shut, patch, reach=2).likeness >= _UNCROSSED for patch in _LEVEL_WITH_EYES)


def _lips_parted(closed: TimedFace, parted: TimedFace) -> bool:
    """Both lips are still to be seen, further apart, with something new between them. A jaw carries the chin
    no further than the lip; a fold that stretches the lower half of a print does."""
    middle, upper, lower = (closed.compare(parted, patch) for patch in (_MOUTH, _UPPER_LIP, _LOWER_LIP))
    return (
        middle.likeness <= _CHANGED_MOUTH
        and min(upper.likeness, lower.likeness) >= _SAME_LIP
        and (lower.shift - upper.shift).imag >= _LIP_TRAVEL_PX
        and (parted.place(_CHIN) - closed.place(_CHIN) - lower.shift).imag <= _CHIN_PAST_LIP_PX
        and _is_steady(closed, parted)
        and middle.change >= _MOUTH_OVER_SURROUNDINGS * _most_change(closed, parted, _AROUND_MOUTH)
        and _is_bare(closed, parted)
    )


def _is_bare(one: TimedFace, other: TimedFace) -> bool:
    """The edge of a rod that uncovers a print's open mouth can pass for a lip. But a lip ends at the
    mouth's corners, where a rod hides them or runs on."""
    return min(one.compare(other, corner, reach=3).likeness for corner in _MOUTH_CORNERS) >= _SAME_LIP and all(
        face.echo(lip, aside=42, reach=15) <= _LIP_ECHO for face in (one, other) for lip in _LIP_MIDDLES
    )


class _Relief(NamedTuple):
    """How much further than their neighbours the nose and the upper lip have moved, in pixels."""

    nose: float
    lip: float
    likeness: float  # of the patch that was found least surely


def _relief(start: TimedFace, end: TimedFace) -> _Relief:
    patches = (_NOSE_TIP, _BETWEEN_BROWS, _UPPER_LIP, *_MOUTH_CORNERS, *_EYE_CORNERS)
    found = [start.compare(end, patch, reach=6) for patch in patches]
    tip, brow, lip, *corners = (part.shift.real * (1 if end.yaw > start.yaw else -1) for part in found)
    down = (start.place(_NOSE_TIP) - start.place(_BETWEEN_BROWS)).imag
    share = down / (start.place(_UPPER_LIP) - start.place(_BETWEEN_BROWS)).imag
    nose = min(tip - (brow + share * (lip - brow)), tip - fmean(corners))
    return _Relief(nose, lip - fmean(corners[:2]), min(part.likeness for part in found))


def _is_curved_both_ways(start: TimedFace, halfway: TimedFace, end: TimedFace) -> bool:
    """As a head turns, what is nearer moves further. Paper bends one way at a time, so its nose cannot stand
    out from the brow and lip while its lip also stands out from the corners of the mouth. One mismatched patch
    can mimic that, so it must also show when matched backwards, and in each half of the turn."""
    checks = (
        (start, end, _WHOLE_TURN),
        (end, start, _BACKWARDS),
        (start, halfway, _HALF_TURN),
        (halfway, end, _HALF_TURN),
    )
    return all(all(map(operator.ge, _relief(one, other), least)) for one, other, least in checks)
