"""The unused space in SQLite's pages. `secure_delete` overwrites a row where it lies, but when SQLite has moved the
row before, a piece of it can stay in the middle of its old page, until the whole file is rewritten."""

import struct
import subprocess

from edge.store.database import Database, StoreError

_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}  # by the first byte of a page that holds rows


def slack_of(database: Database) -> bytes:
    """Call once the journal is empty."""
    size, gaps = database.value("PRAGMA page_size"), []
    # Closing the file in this process would drop SQLite's locks on it.
    with subprocess.Popen(["cat", "--", database.path], stdout=subprocess.PIPE, bufsize=2**20) as reader:
        while reader.stdout and (page := reader.stdout.read(size)):
            if header_bytes := _HEADER_BYTES.get(page[0]):
                rows, rows_begin = struct.unpack_from(">HH", page, 3)
                if gap := page[header_bytes + 2 * rows : rows_begin].strip(b"\0"):
                    gaps.append(gap)
    if reader.returncode:
        raise StoreError(f"cannot read {database.path}")
    return b"\0".join(gaps)
