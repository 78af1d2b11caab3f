"""A person's right to a copy of their data, and the limit on how long it is kept."""

import json
import logging
import zipfile
from dataclasses import asdict
from datetime import timedelta
from typing import IO

from edge.access.events import rfc3339
from edge.access.people import Person
from edge.service.admin import Admin
from edge.service.clock import trusted_now
from edge.service.state import State
from edge.store.event_log import Selection
from edge.store.faces import jpeg_of, unpack

_MOST_AT_ONCE = 50  # commands wait meanwhile

log = logging.getLogger(__name__)


def export_person(state: State, person: Person, file: IO[bytes], by: str) -> None:
    """A ZIP file of all that this terminal holds about them, but for their card numbers, which are secrets."""
    Admin(state, by).record("data exported", person)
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


def drop_what_is_due(state: State, has_broker: bool) -> None:
    """Nothing by a clock that is in doubt, and no event that the broker is yet to get."""
    now = trusted_now(state)
    if now and (age_days := state.config.log.max_age_days):
        state.events.drop_older(rfc3339(now - timedelta(age_days)), has_broker)
        state.changes.drop_older(rfc3339(now - timedelta(age_days)))
    if now and (unseen_days := state.config.privacy.erase_unseen_days) and not state.following:
        state.people.start_counting(rfc3339(now))
        # Somebody on a watch list is meant to stay away.
        due = [
            person
            for person in state.people.unseen_since(rfc3339(now - timedelta(unseen_days)))
            if not person.watch_lists
        ]
        for person in due[:_MOST_AT_ONCE]:
            for note in Admin(state, "expiry").erase(person.name):
                log.warning("somebody has expired. %s", note)
    state.database.flush_journal(patience_s=0)  # in case a backup was in the way of an erasure
