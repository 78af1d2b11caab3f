"""The cells of a roster's CSV file, however a spreadsheet saved it."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

import webencodings

from edge.errors import LassogateError, UsageError

COLUMNS = (
    "name",
    "group",
    "card",
    "valid_from",
    "valid_until",
    "photo",
    "all_hours",
    "suspended",
    "watch_list",
    "consent",
)
MAX_BYTES, MAX_ROWS = 32 * 2**20, 250_000
_ALIASES = {
    **{column.replace("_", "") + plural: column for column in COLUMNS for plural in ("", "s")},
    "fullname": "name",
    "cardnumber": "card",
    "pin": "card",
    "allowed": "all_hours",
    "from": "valid_from",
    "until": "valid_until",
    "validto": "valid_until",
}
_MOST_TITLE_ROWS, _MOST_SHOWN = 30, 20


class RosterError(LassogateError):
    """The faults of a roster file, each with its row."""

    def __init__(self, faults: list[str]) -> None:
        self.lines = faults[:_MOST_SHOWN]
        if len(faults) > _MOST_SHOWN:
            self.lines.append(f"and {len(faults) - _MOST_SHOWN} more")
        super().__init__("; ".join(self.lines))


@dataclass(frozen=True, slots=True)
class Row:
    """One line of a roster file."""

    number: int  # as a spreadsheet shows it
    cells: dict[str, str]  # by column, without those that the row ends before


def read_rows(content: bytes, encoding: str, ignored: Collection[str]) -> list[Row]:
    text = _decoded(content, encoding)
    header_number, delimiter, headings = _header(text)
    columns, rows, faults = _columns(header_number, headings, ignored), [], []
    for number, cells in islice(_numbered(text, delimiter), header_number, None):
        if number > MAX_ROWS:
            raise RosterError([f"the file has more than {MAX_ROWS:,} rows"])
        for place, cell in enumerate(cells):
            if cell and not (place < len(headings) and headings[place]):
                faults.append(
                    f"row {number}: cell {place + 1} has no heading; put text that holds {delimiter!r} in quotes"
                )
        row = Row(number, {column: cell for column, cell in zip(columns, cells, strict=False) if column})
        if any(row.cells.values()) and cells != headings:
            rows.append(row)
    if faults:
        raise RosterError(faults)
    return rows


def _decoded(content: bytes, encoding: str) -> str:
    if len(content) > MAX_BYTES:
        raise RosterError([f"the file is larger than {MAX_BYTES // 2**20} MB"])
    if content.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise RosterError(['this is a workbook; save its sheet as "CSV UTF-8"'])
    try:
        return str(webencodings.decode(content, encoding, errors="strict")[0])
    except LookupError as error:
        raise UsageError(f"there is no encoding {encoding!r}; name one like windows-1252 or gbk") from error
    except UnicodeDecodeError as error:
        row = error.object.count(b"\n", 0, error.start) + 1
        advice = 'save it as "CSV UTF-8", or name its encoding, as in --encoding windows-1252'
        raise RosterError([f"row {row} is not {encoding} text; {advice}"]) from error


def _numbered(text: str, delimiter: str, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    number = 0
    try:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)
        for number, cells in enumerate(reader, 1):
            yield number, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise RosterError([f"row {number + 1}: a quotation mark is out of place, or never closed ({error})"]) from error


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _header(text: str) -> tuple[int, str, list[str]]:
    """The row that knows the most columns, by whichever separator."""
    found = [
        (number, delimiter, cells)
        for delimiter in ",;\t|"
        for number, cells in islice(_numbered(text[:20_000], delimiter, strict=False), _MOST_TITLE_ROWS)
        if any(_ALIASES.get(_key(cell)) == "name" for cell in cells)
    ]
    if not found:
        raise RosterError([f"no row has the heading `name`; the headings are {', '.join(COLUMNS)}"])
    return max(found, key=lambda header: sum(_key(cell) in _ALIASES for cell in header[2]))


def _columns(number: int, headings: list[str], ignored: Collection[str]) -> list[str | None]:
    """An unknown heading is an error: it may be a misspelt limit on somebody's access."""
    unwanted = {"", *map(_key, ignored)} - {"name"}
    columns = [None if _key(heading) in unwanted else _ALIASES.get(_key(heading), "?") for heading in headings]
    faults = [
        f"row {number}: the heading {heading!r} is none of {', '.join(COLUMNS)}; rename it, or give it to --ignore"
        if column == "?"
        else f"row {number}: there are two columns for {column}; give a person more rows instead"
        for place, (heading, column) in enumerate(zip(headings, columns, strict=True))
        if column == "?" or (column and column in columns[:place])
    ]
    if faults:
        raise RosterError(faults)
    return columns
