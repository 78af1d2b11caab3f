"""Days as spreadsheets write them in any locale. One that could be two days is never guessed at."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime

from edge.errors import UsageError

ORDERS = ("dmy", "mdy", "ymd")
_MIDNIGHT = re.compile(r"[ T](00?:00(:00(\.0+)?)?Z?|12:00(:00)? AM)$")
_THREE_NUMBERS = re.compile(r"(\d{1,4})\s*[-/.\u5e74]\s*(\d{1,2})\s*[-/.\u6708]\s*(\d{1,4})[.\u65e5]?")
_DOTTED = re.compile(r"\d+\.\d+\.\d+|\d+\. ?\d+\. ?\d{4}\.?")  # wherever this is written, the day comes first
_IN_WORDS = [
    form.format(month, year) for form in ("%d {} {}", "{} %d {}") for month in ("%b", "%B") for year in ("%Y", "%y")
]


class Days:
    """Reads the days in one file, all in the same order of day and month."""

    def __init__(self, texts: Iterable[str], order: str | None) -> None:
        """Without `order`, a day such as 31/12/2027 settles it for the whole file."""
        self._is_given = bool(order)
        self._orders = {order} if order else set(ORDERS)
        if not order:
            for readings in map(_readings, set(texts)):
                self._orders &= readings.keys() or self._orders

    def read(self, text: str) -> str:
        readings = _readings(text, self._is_given)
        # Where the file contradicts itself, only a day that reads the same in every order is left.
        orders = self._orders or (ORDERS if len(readings) == len(ORDERS) else ())
        if len(days := {day for order, day in readings.items() if order in orders}) == 1:
            return days.pop().isoformat()
        if not readings:
            raise UsageError(f"{text!r} is not a day; write it as year-month-day, like 2027-12-25")
        if len(set(readings.values())) == 1:
            raise UsageError(f"{text!r} has its day and month in another order than the rest of the file, or --dates")
        choices = " or ".join(f"{day} (--dates {order})" for order, day in readings.items())
        raise UsageError(f"{text!r} could be {choices}")


def _readings(text: str, is_order_given: bool = False) -> dict[str, date]:
    """By order. A day that leaves no doubt reads the same in all three."""
    text, readings = _MIDNIGHT.sub("", " ".join(text.split())), {}
    if not (parts := _THREE_NUMBERS.fullmatch(text)):
        for form in ("%Y%m%d",) if re.fullmatch(r"\d{8}", text) else _IN_WORDS:
            with suppress(ValueError):
                return dict.fromkeys(ORDERS, datetime.strptime(re.sub(r"[-/., ]+", " ", text), form).date())  # noqa: DTZ007
        return {}
    fields = parts.groups()
    is_day_first = not is_order_given and _DOTTED.fullmatch(text)
    settled = "ymd" if len(fields[0]) == 4 else "dmy" if is_day_first else None
    for order in ORDERS:
        year, month, day = (fields[(settled or order).index(part)] for part in "ymd")
        with suppress(ValueError):
            if len(year) in (2, 4):
                readings[order] = date(int(f"20{year}" if len(year) == 2 else year), int(month), int(day))
    return readings
