"""Naming the faces in photos, by the enrolled people."""

from pathlib import Path
from typing import NamedTuple

from edge.access.people import Person
from edge.errors import UnusableFileError
from edge.gallery.engine import Engine
from edge.gallery.loader import GalleryLoader
from edge.gallery.stills import StillFace, faces_in
from edge.recognition.recogniser import Match
from edge.site.state import State


class NamedFace(NamedTuple):
    """A face in a photo, with its name or the reason for none."""

    box: list[int]
    name: str | None
    score: float
    reason: str | None  # why there is no name


class Identifier:
    """Names faces in photos by the gallery as it is now."""

    def __init__(self, state: State, engine: Engine) -> None:
        self._people, self._engine = state.people, engine
        self._recogniser = GalleryLoader(state, state.config, engine.profile).recogniser()

    def identify(self, path: Path) -> list[NamedFace]:
        faces = faces_in(path, self._engine)
        return [self._named(face, self._recogniser.match(face.probe, face.flaw)) for face in faces]

    def verify(self, path: Path, person: Person) -> NamedFace:
        """Only the photo's subject counts, not a member in the background."""
        faces = faces_in(path, self._engine)
        subject = next((face for face in faces if face.is_subject), None)
        if subject is None:
            raise UnusableFileError("several faces, and none is clearly the subject" if faces else "no face found")
        return self._named(subject, self._recogniser.verify(subject.probe, subject.flaw, person.id))

    def _named(self, face: StillFace, match: Match) -> NamedFace:
        person = self._people.by_id(match.person_id) if match.person_id else None
        if person:
            return NamedFace(face.box, person.name, match.score, None)
        return NamedFace(face.box, None, match.score, match.refusal or "no_match")
