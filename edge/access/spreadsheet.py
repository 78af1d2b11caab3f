"""CSV in which text stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable

_FORMULA = r"'*[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20]"
# Where lists are separated by semicolons, a cell can also begin after one.
_TO_GUARD, _GUARDED = re.compile(rf"(^|;)(?={_FORMULA})"), re.compile(rf"(^|;)'(?={_FORMULA})")


def csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(_TO_GUARD.sub(r"\1'", cell) if isinstance(cell, str) else cell for cell in cells)
    return line.getvalue()


def unguarded(cell: str) -> str:
    """The text that `csv_line` was given."""
    return _GUARDED.sub(r"\1", cell)
