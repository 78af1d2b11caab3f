"""Which photos to enrol and which to try: from a protocol file, or by splitting a folder."""

import csv
import random
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from edge.errors import UsageError
from edge.files.listing import entries, files_below, is_photo

_COLUMNS = ("role", "person", "path")
_ROLES = {"enrol": "enrol", "enroll": "enrol", "probe": "probe", "stranger": "stranger"}


@dataclass(frozen=True, slots=True)
class Protocol:
    """The photos to enrol, and those of members and strangers to try."""

    enrol: dict[str, list[Path]] = field(default_factory=dict)
    probes: list[tuple[str, Path]] = field(default_factory=list)
    strangers: list[tuple[str, Path]] = field(default_factory=list)


def photos_by_person(folder: Path) -> dict[str, list[Path]]:
    """A sub-folder for each person."""
    return {person.name: list(filter(is_photo, files_below(person))) for person in filter(Path.is_dir, entries(folder))}


def split_folder(folder: Path, train: int | Literal["half"], seed: int) -> Protocol:
    protocol, chance = Protocol(), random.Random(seed)
    for person, photos in photos_by_person(folder).items():
        if train == "half":
            chance.shuffle(photos)
        count = (len(photos) + 1) // 2 if train == "half" else train
        if photos:
            protocol.enrol[person] = photos[:count]
            protocol.probes.extend((person, path) for path in photos[count:])
    if not protocol.probes:
        raise UsageError(f"{folder} needs a sub-folder for each person, with more photos than are enrolled")
    return protocol


def read_protocol(path: Path) -> Protocol:
    """CSV with the columns role, person and path. Paths start at the file's folder, or the one above."""
    protocol = Protocol()
    for line, row in _rows(path):
        role, person, photo = (row.get(column, "") for column in _COLUMNS)
        place = f"{path}, line {line}"
        if role.lower() not in _ROLES:
            raise UsageError(f"{place}: the role is {role!r}, not enrol, probe or stranger")
        role = _ROLES[role.lower()]
        if not person and role != "stranger":
            raise UsageError(f"{place}: the person is missing")
        candidates = (base / photo.replace("\\", "/") for base in (path.parent, path.absolute().parent.parent))
        found = next(filter(Path.is_file, candidates), None)
        if found is None:
            raise UsageError(f"{place}: there is no file {photo!r}")
        if role == "enrol":
            protocol.enrol.setdefault(person, []).append(found)
        else:
            (protocol.probes if role == "probe" else protocol.strangers).append((person, found))
    if not protocol.enrol or not (protocol.probes or protocol.strangers):
        raise UsageError(f"{path} needs rows to enrol, and probes or strangers to try")
    if unenrolled := {person for person, _ in protocol.probes} - protocol.enrol.keys():
        raise UsageError(f"{path}: {min(unenrolled)!r} has probes, but no photo to enrol")
    if enrolled := {person for person, _ in protocol.strangers} & protocol.enrol.keys():
        raise UsageError(f"{path}: {min(enrolled)!r} is both enrolled and a stranger")
    return protocol


def _rows(path: Path) -> list[tuple[int, dict[str, str]]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = file.readlines()
        for delimiter in ",;\t":  # spreadsheets choose by their locale
            rows = enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), start=1)
            filled = [(line, [cell.strip() for cell in row]) for line, row in rows if any(map(str.strip, row))]
            for index, (_, cells) in enumerate(filled):  # a title may come before the header
                header = [cell.lower() for cell in cells]
                if all(header.count(column) == 1 for column in _COLUMNS):
                    return [(line, dict(zip(header, row, strict=False))) for line, row in filled[index + 1 :]]
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error
    except csv.Error as error:
        raise UsageError(f"{path} is not valid CSV: {error}") from error
    raise UsageError(f"{path}: no row names the columns role, person and path, once each")
