"""Whether a person may come in at a given moment, and if not, why."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from edge.access.people import Person
from edge.access.schedule import Group, Holiday, Hours, is_holiday, zone_named


class Denial(StrEnum):
    WATCH_LISTED = "watch_listed"
    SUSPENDED = "suspended"
    NOT_ALLOWED = "not_allowed"
    WRONG_DOOR = "wrong_door"
    CLOCK_UNTRUSTED = "clock_untrusted"
    NOT_YET_VALID = "not_yet_valid"
    EXPIRED = "expired"
    HOLIDAY = "holiday"
    OUTSIDE_HOURS = "outside_hours"
    LOCKED_DOWN = "locked_down"
    NOT_RECOGNISED = "not_recognised"
    UNASSESSED = "unassessed"
    NOT_LIVE = "not_live"
    SPOOF = "spoof"
    CHALLENGE_FAILED = "challenge_failed"
    NO_CARD = "no_card"
    UNKNOWN_CARD = "unknown_card"
    FACE_MISMATCH = "face_mismatch"
    NO_FACE = "no_face"
    TOO_MANY_ATTEMPTS = "too_many_attempts"
    TOO_LATE = "too_late"
    LOG_FAILED = "log_failed"
    STORE_FAILED = "store_failed"


@dataclass(frozen=True, slots=True)
class Occasion:
    moment: datetime | None  # None while the clock cannot be trusted
    time_zone: str | None
    holidays: Sequence[Holiday]
    door: str = ""


def denial(person: Person, groups: Sequence[Group], occasion: Occasion) -> Denial | None:
    """`groups` are the person's own. Any one of them can let the person in."""
    if person.watch_lists:
        return Denial.WATCH_LISTED
    if person.suspended:
        return Denial.SUSPENDED
    if not (person.allowed or groups):
        return Denial.NOT_ALLOWED
    groups = [group for group in groups if not group.doors or occasion.door in group.doors]
    if not (person.allowed or groups):
        return Denial.WRONG_DOOR
    if person.allowed and not (person.valid_from or person.valid_until):
        return None
    if occasion.moment is None:
        return Denial.CLOCK_UNTRUSTED
    today = occasion.moment.astimezone(zone_named(occasion.time_zone)).date().isoformat()
    if today < (person.valid_from or today):
        return Denial.NOT_YET_VALID
    if today > (person.valid_until or today):
        return Denial.EXPIRED
    return None if person.allowed else _denial_by_hours(groups, occasion.moment, occasion)


def _denial_by_hours(groups: Sequence[Group], moment: datetime, occasion: Occasion) -> Denial | None:
    reason = Denial.OUTSIDE_HOURS
    for group in groups:
        local = moment.astimezone(zone_named(group.time_zone or occasion.time_zone))
        for began in filter(None, (Hours.parse(hours).began_on(local) for hours in group.hours)):
            if group.on_holidays or not any(is_holiday(day, occasion.holidays) for day in (began, local.date())):
                return None
            reason = Denial.HOLIDAY
    return reason
