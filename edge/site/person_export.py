"""A copy of their data, to which a person has a right."""

import json
import zipfile
from dataclasses import asdict
from typing import IO

from edge.access.people import Person
from edge.site.state import State
from edge.store.faces import jpeg_of, unpack
from edge.store.selection import Selection


def export_person(state: State, person: Person, file: IO[bytes], by: str) -> None:
    """A ZIP file of all that this terminal holds about them, but for their card numbers, which are secrets."""
    state.admin(by).record("data exported", person)
    selection = Selection(person_id=person.id, card_holder=person.id)
    logs = {
        "events.jsonl": (event.as_dict() for event in state.events.select(selection, 0, state.events.last_seq)),
        "changes.jsonl": map(asdict, state.changes.newest_first(person_id=person.id)),
    }
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("person.json", json.dumps(asdict(person), ensure_ascii=False, indent=2))
        for number, (face_id, packed) in enumerate(state.faces.packed_of(person.id).items(), 1):
            vectors = {name: vector.tolist() for name, vector in state.faces.cached(face_id, person.id).items()}
            measures = {"landmarks": unpack(packed).landmarks.points.tolist(), "vectors": vectors}
            archive.writestr(f"faces/{number}.jpg", jpeg_of(packed))
            archive.writestr(f"faces/{number}.json", json.dumps(measures))
        for name, lines in logs.items():
            with archive.open(name, "w", force_zip64=True) as member:
                for line in lines:
                    member.write(json.dumps(line, ensure_ascii=False).encode() + b"\n")
