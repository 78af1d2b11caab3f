"""Weekly hours, holidays and the groups that keep to them. All go by the clock on the wall."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from edge.errors import UsageError

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_MINUTES = 24 * 60
_TIME = r"([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)"
_DASH = r"\s*[-\u2010-\u2015]\s*"  # phones and word processors lengthen hyphens
_EXAMPLE = 'write hours as in "mon-fri 08:00-18:00", "sat,sun 22:00-06:00" or "daily 00:00-24:00"'


@dataclass(frozen=True, slots=True)
class Hours:
    """From `start` until just before `end`, in minutes after the midnight that begins one of the `days`."""

    days: frozenset[int]  # Monday is 0
    start: int
    end: int  # past 24 hours if it runs overnight

    @classmethod
    def parse(cls, text: str) -> "Hours":
        spaced = " ".join(text.lower().split())
        parts = re.fullmatch(rf"(\D+) {_TIME}{_DASH}{_TIME}", spaced)
        if not parts:
            raise UsageError(f"cannot read the hours {text!r}; {_EXAMPLE}")
        start, end = (60 * int(parts[group]) + int(parts[group + 1]) for group in (2, 4))
        if start in (end, _DAY_MINUTES):
            raise UsageError(f"the hours {text!r} could mean all day or never; all day is 00:00-24:00")
        days = frozenset(day for span in parts[1].split(",") for day in _days_of(span.strip(), text))
        return cls(days, start, end if end > start else end + _DAY_MINUTES)

    def began_on(self, local: datetime) -> date | None:
        """If the moment falls in these hours, the day on which they began."""
        for days_back in (0, 1):
            day = local.date() - timedelta(days_back)
            minute = 60 * local.hour + local.minute + days_back * _DAY_MINUTES
            if day.weekday() in self.days and self.start <= minute < self.end:
                return day
        return None


@dataclass(frozen=True, slots=True)
class Holiday:
    first: date
    last: date
    name: str


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    hours: tuple[str, ...]
    on_holidays: bool
    time_zone: str | None  # None for the terminal's own
    doors: tuple[str, ...] = ()  # the devices that it opens; none stands for all

    @property
    def summary(self) -> str:
        zone = f" in {self.time_zone}" if self.time_zone else ""
        doors = f", at {' and '.join(self.doors)}" if self.doors else ""
        holidays = "also" if self.on_holidays else "not"
        return f"{'; '.join(self.hours)}{zone}, {holidays} on holidays{doors}"


def is_holiday(day: date, holidays: Iterable[Holiday]) -> bool:
    return any(holiday.first <= day <= holiday.last for holiday in holidays)


def day_of(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError as error:
        raise UsageError(f"{text!r} is not a day written as year-month-day, like 2027-12-25") from error


def moment_of(text: str, zone: ZoneInfo | None, end_of_day: bool = False) -> datetime:
    """A day alone stands for its beginning, or its end."""
    try:
        moment = datetime.fromisoformat(text.strip())
        moment += timedelta(days=end_of_day and len(text.strip()) <= len("2027-01-31"))
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise UsageError(f"cannot read the time {text!r}; write it as 2027-01-31 or 2027-01-31T08:00") from error


def wall_time(time: str, zone: ZoneInfo | None) -> str:
    return f"{datetime.fromisoformat(time).astimezone(zone):%Y-%m-%d %H:%M:%S}"


def zone_named(name: str | None) -> ZoneInfo | None:
    """None stands for the system's zone, as it does in `datetime.astimezone`."""
    try:
        return None if name is None else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise UsageError(f"there is no time zone {name!r}; name one like Europe/Berlin") from error


def _days_of(span: str, text: str) -> list[int]:
    if span == "daily":
        return list(range(7))
    ends = [
        next((number for number, day in enumerate(_DAYS) if len(word) >= 3 and day.startswith(word)), -1)
        for word in re.split(_DASH, span, maxsplit=1)
    ]
    if -1 in ends:
        raise UsageError(f"cannot read the days {span!r} in {text!r}; {_EXAMPLE}")
    return [(ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1)]
