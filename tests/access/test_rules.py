import random
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest

from edge.access.people import Person
from edge.access.rules import Occasion, denial
from edge.access.schedule import Group, Holiday, Hours
from edge.errors import UsageError

NOBODY = Person("id", "A", False, (), 5, "")
CHRISTMAS = [Holiday(date(2026, 12, 25), date(2026, 12, 25), "Christmas")]  # a Friday


def ruling(utc, *hours, person=NOBODY, on_holidays=False, zone=None):
    moment = utc and datetime.fromisoformat(utc + "Z")
    groups = [Group("g", hours, on_holidays, zone)] if hours else []
    return denial(person, groups, Occasion(moment, "Europe/Berlin", CHRISTMAS))


@pytest.mark.parametrize(
    ("utc", "hours", "expected"),
    [
        ("2027-01-04T06:59:59", "mon-fri 08:00-18:00", "outside_hours"),
        ("2027-01-04T07:00:00", "mon-fri 08:00-18:00", None),
        ("2027-01-04T16:59:59", "mon-fri 08:00-18:00", None),
        ("2027-01-04T17:00:00", "mon-fri 08:00-18:00", "outside_hours"),
        ("2027-07-05T06:00:00", "mon-fri 08:00-18:00", None),
        ("2027-07-05T16:00:00", "mon-fri 08:00-18:00", "outside_hours"),
        ("2027-01-03T23:30:00", "mon 00:00-01:00", None),  # Monday in Berlin already
        ("2027-01-04T04:00:00", "sun 22:00-06:00", None),
        ("2027-01-03T04:00:00", "sun 22:00-06:00", "outside_hours"),
        ("2027-01-03T12:00:00", "fri-mon 00:00-24:00", None),
        ("2027-03-28T03:59:00", "sat 22:00-06:00", None),  # the night that is an hour short
        ("2027-03-28T04:00:00", "sat 22:00-06:00", "outside_hours"),
        ("2027-10-31T04:59:00", "sat 22:00-06:00", None),  # and the one that is an hour long
        ("2027-10-31T05:00:00", "sat 22:00-06:00", "outside_hours"),
        ("2027-10-31T00:30:00", "sun 02:00-03:00", None),
        ("2027-10-31T01:30:00", "sun 02:00-03:00", None),
        ("2026-12-24T22:59:00", "daily 22:00-06:00", None),
        ("2026-12-24T23:00:00", "daily 22:00-06:00", "holiday"),
        ("2026-12-26T02:00:00", "daily 22:00-06:00", "holiday"),
        (None, "daily 00:00-24:00", "clock_untrusted"),
    ],
)
def test_hours_go_by_the_wall_clock(utc, hours, expected):
    assert ruling(utc, hours) == expected


def test_a_group_can_have_its_own_zone_and_work_on_holidays():
    assert ruling("2026-12-25T00:30:00", "fri 09:00-10:00", on_holidays=True, zone="Asia/Tokyo") is None


@pytest.mark.parametrize(
    ("utc", "terms", "expected"),
    [
        (None, {}, None),
        ("2026-12-25T12:00:00", {}, None),
        (None, {"allowed": False}, "not_allowed"),
        (None, {"suspended": True}, "suspended"),
        (None, {"watch_lists": ("any",)}, "watch_listed"),
        (None, {"valid_until": "2099-01-01"}, "clock_untrusted"),
        ("2027-01-31T22:59:59", {"valid_until": "2027-01-31"}, None),
        ("2027-01-31T23:00:00", {"valid_until": "2027-01-31"}, "expired"),
        ("2027-01-31T22:59:59", {"valid_from": "2027-02-01"}, "not_yet_valid"),
        ("2027-01-31T23:00:00", {"valid_from": "2027-02-01"}, None),
    ],
)
def test_a_persons_own_terms(utc, terms, expected):
    assert ruling(utc, person=replace(NOBODY, **{"allowed": True} | terms)) == expected


def test_hours_are_open_for_as_long_as_they_say():
    rng, monday = random.Random(0), datetime(2027, 1, 4, tzinfo=UTC)
    for _ in range(40):
        days, (start, end) = rng.sample(["mon", "tue", "wed", "thu", "fri", "sat", "sun"], 3), rng.sample(range(24), 2)
        hours = Hours.parse(f"{','.join(days)} {start}:00-{end}:00")
        assert sum(bool(hours.began_on(monday + timedelta(hours=h))) for h in range(168)) == 3 * ((end - start) % 24)


def test_hours_as_people_type_them():
    assert Hours.parse(" Monday \u2013 WED, Thurs\u00a08:00 \u2014 18:00 ") == Hours.parse("mon-thu 08:00-18:00")


@pytest.mark.parametrize(
    "text", ["", "mon", "mon 8-18", "mon 08:00-08:00", "t 08:00-09:00", "mon 08:00-24:30", "8:00-9:00"]
)
def test_unclear_hours_are_refused(text):
    with pytest.raises(UsageError, match=r"hours|days"):
        Hours.parse(text)
