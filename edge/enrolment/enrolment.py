"""Enrolling people from photos and clips. Each person is stored whole, or not at all."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from edge.access.people import Person
from edge.enrolment.read_ahead import read_ahead
from edge.enrolment.sampling import Sample, of_one_person, take_samples
from edge.enrolment.screening import NEAR_COPY, Screening
from edge.errors import LassogateError, UnusableFileError
from edge.features.feature import Vector
from edge.gallery.engine import Engine
from edge.gallery.loader import GalleryLoader
from edge.recognition.hygiene import most_varied
from edge.recognition.settings import MAX_SAMPLES
from edge.site.admin import CLI
from edge.site.state import State
from edge.vision.face import AlignedFace

MAX_FILES_PER_PERSON = 1000


@dataclass(frozen=True, slots=True)
class Terms:
    """What an enrolment adds to a person's terms."""

    allow: bool = False
    watch_lists: Sequence[str] = ()
    force: bool = False  # take faces that seem to be somebody else's
    groups: Sequence[str] = ()
    consent: str | None = None

    def added_to(self, person: Person) -> Person:
        lists, groups = (*person.watch_lists, *self.watch_lists), (*person.groups, *self.groups)
        allowed, consent = person.allowed or self.allow, self.consent or person.consent
        return replace(person, allowed=allowed, watch_lists=lists, groups=groups, consent=consent)


@dataclass(slots=True)
class Enrolled:
    """What became of one person's files."""

    name: str
    added: int = 0  # faces
    used: list[Path] = field(default_factory=list)
    known: dict[Path, str] = field(default_factory=dict)  # files that add nothing new, and why
    skipped: dict[Path, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class _Source:
    """A photo or a clip, with the faces that were taken from it."""

    path: Path
    fingerprint: bytes | None
    samples: list[Sample]


class Enrolment:
    """One run of enrolments, which checks each new face against everybody who is enrolled."""

    def __init__(self, state: State, engine: Engine, by: str = CLI, most_workers: int = 64) -> None:
        state.check_owned()
        self._state, self._engine, self._admin = state, engine, state.admin(by)
        self._loader = GalleryLoader(state, state.config, engine.profile)
        self._most_workers = most_workers
        self._changed = False
        self._load()

    def enrol(self, name: str, paths: Sequence[Path], terms: Terms, tick: Callable[[], object]) -> Enrolled:
        (result,) = self.enrol_all({name: paths}, terms, tick)
        return result

    def enrol_all(
        self, people: Mapping[str, Sequence[Path]], terms: Terms, tick: Callable[[], object]
    ) -> Iterator[Enrolled]:
        """Names have been through `clean_name`. `tick` is called after each file. Files are read ahead, on every
        core that the memory budget allows, and judged in order, so the outcome is the same on any machine."""
        files = {name: list(dict.fromkeys(paths)) for name, paths in people.items()}
        to_read = [path for paths in files.values() for path in paths[:MAX_FILES_PER_PERSON]]
        workers = min(
            self._loader.budget.workers(self._face_count, self._people_count), len(to_read), self._most_workers
        )
        with closing(read_ahead(self._read, to_read, workers)) as readings:
            for name, paths in files.items():
                result, sources = Enrolled(name), []
                for index, path in enumerate(paths):
                    try:
                        if index >= MAX_FILES_PER_PERSON:
                            raise UnusableFileError(
                                f"at most {MAX_FILES_PER_PERSON} files of one person are read at once"
                            )
                        if source := self._unless_known(next(readings).result(), name, terms.force):
                            sources.append(source)
                        else:
                            result.known[path] = "enrolled already"
                    except UnusableFileError as fault:
                        result.skipped[path] = str(fault)
                    tick()
                if sources or result.known:
                    self._store(sources, terms, result)
                yield result

    def enrol_faces(self, name: str, faces: Sequence[AlignedFace], terms: Terms) -> int:
        """From consecutive frames. Returns how many were added."""
        samples = of_one_person([Sample.of(face, self._engine) for face in faces], self._engine)
        result = Enrolled(name)
        self._store([_Source(Path(), None, samples)], terms, result)
        for reason in result.skipped.values():
            raise LassogateError(reason)
        return result.added

    def finish(self) -> None:
        if self._changed:
            self._loader.cache_gallery_calibration()

    def _load(self) -> None:
        self._revision = self._state.people.revision
        self._face_count = 0
        main, counts = self._engine.profile.main_channel, Counter[str]()
        self._screening = Screening(self._engine.profile, self._name_of)
        self._loader.vectors.rebuild_all()  # a new face is checked against everybody
        for batch in self._loader.batches([main]):
            self._face_count += len(batch.owners)
            for owner, rows in groupby(range(len(batch.owners)), batch.owners.__getitem__):
                vectors, earlier = batch.vectors[main][list(rows)], self._screening.mean_of(owner)
                total = vectors.sum(axis=0) + (0 if earlier is None else earlier * counts[owner])
                counts[owner] += len(vectors)
                self._screening.update(owner, total / counts[owner])
        self._people_count = len(counts)

    def _stored_faces(self, person_id: str) -> tuple[list[int], Vector]:
        """Without those that are damaged."""
        face_ids, main = list(self._state.faces.packed_of(person_id)), self._engine.profile.main_channel
        return face_ids, self._loader.vectors.fetch(main, face_ids, [person_id] * len(face_ids))

    def _name_of(self, person_id: str) -> str:
        person = self._state.people.by_id(person_id)
        return person.name if person else person_id

    def _read(self, path: Path) -> _Source:
        """On any thread. A file that has been enrolled before is not decoded."""
        if not path.is_file():
            raise UnusableFileError("not a file" if path.exists() else "no such file")
        try:
            fingerprint = self._state.vault.fingerprint(path)
        except OSError as error:
            raise UnusableFileError(f"cannot read the file: {error.strerror}") from error
        is_known = self._state.people.source_owner(fingerprint) is not None
        return _Source(path, fingerprint, [] if is_known else take_samples(path, self._engine))

    def _unless_known(self, source: _Source, name: str, force: bool) -> _Source | None:
        """None if this very file has been enrolled for this person."""
        owner = self._state.people.source_owner(source.fingerprint or b"")
        if owner and owner.name == name:
            return None
        if owner and not force:
            raise UnusableFileError(f"this file is enrolled as {owner.name!r}")
        return source if source.samples else replace(source, samples=take_samples(source.path, self._engine))

    def _store(self, sources: list[_Source], terms: Terms, result: Enrolled) -> None:
        people = self._state.people
        with self._state.database.transaction():
            if people.revision != self._revision:  # another process has been enrolling too
                self._load()
            person = people.by_name(result.name)
            stored = self._stored_faces(person.id if person else "")
            accepted, settled = self._screen(person, stored[1], sources, terms.force, result)
            if not (accepted or (person and result.known)):
                return
            person = self._admin.set_terms(terms.added_to(person or self._admin.add_person(result.name)))
            for fingerprint in filter(None, (source.fingerprint for source in settled)):
                people.note_source(person.id, fingerprint)
            if accepted:
                with people.changing():
                    result.added = self._keep_most_varied(person.id, *stored, accepted)
                self._admin.keep_longer(person)
                self._admin.record("enrolled", person, f"faces added: {result.added}")
                self._revision = people.revision
                self._changed = True

    def _screen(
        self, person: Person | None, own: Vector, sources: list[_Source], force: bool, result: Enrolled
    ) -> tuple[list[Sample], list[_Source]]:
        """The samples to enrol, and the files that need never be read again."""
        samples = [sample for source in sources for sample in source.samples]
        person_id = person.id if person else None
        objections = iter(self._screening.objections(person_id, own, self._main(samples), force))
        accepted, settled = [], []
        for source in sources:
            reasons = [next(objections) for _ in source.samples]
            accepted += [sample for sample, reason in zip(source.samples, reasons, strict=True) if reason is None]
            if None in reasons:
                result.used.append(source.path)
            elif NEAR_COPY in reasons:
                result.known[source.path] = NEAR_COPY
            else:
                result.skipped[source.path] = str(reasons[0])
                continue
            settled.append(source)
        return accepted, settled

    def _keep_most_varied(self, person_id: str, old_ids: list[int], old_vectors: Vector, samples: list[Sample]) -> int:
        vectors = np.vstack([old_vectors, self._main(samples)])
        kept = most_varied(vectors, MAX_SAMPLES)
        face_count = self._face_count + len(kept) - len(old_ids)
        people_count = self._people_count + (not old_ids)
        self._loader.budget.check(face_count, people_count)
        for dropped in set(self._state.faces.of(person_id)) - {old_ids[row] for row in kept if row < len(old_ids)}:
            self._state.faces.remove(dropped)
        new = [samples[row - len(old_ids)] for row in kept if row >= len(old_ids)]
        for sample in new:
            self._loader.vectors.store(self._state.faces.add(person_id, sample.packed), sample.description)
        self._face_count, self._people_count = face_count, people_count
        self._screening.update(person_id, vectors[kept].mean(axis=0))
        return len(new)

    def _main(self, samples: list[Sample]) -> Vector:
        main = self._engine.profile.main_channel
        return np.array([sample.description[main] for sample in samples], np.float32).reshape(-1, main.dim)
