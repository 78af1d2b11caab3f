"""The research photos' faces, each found once however many galleries it is tried against."""

from functools import cached_property
from pathlib import Path

from edge.config.settings import Config
from edge.enrolment.sampling import take_samples
from edge.errors import UnusableFileError
from edge.gallery.engine import Engine
from edge.gallery.stills import faces_in
from edge.store.faces import unpack
from edge.vision.face import AlignedFace
from edge.vision.quality import Flaw
from tools.fit.learned import LearnedFit
from tools.fit.subjects import Subjects


class Photos:
    def __init__(self, data: Path) -> None:
        self.data, self._engine = data, Engine.load(Config())
        self._enrolled: dict[Path, AlignedFace | None] = {}
        self._seen: dict[Path, tuple[AlignedFace, Flaw | None] | None] = {}

    def enrolled(self, photo: Path) -> AlignedFace | None:
        """The face that `import` would take from it, as stored."""
        if photo not in self._enrolled:
            try:
                self._enrolled[photo] = unpack(take_samples(photo, self._engine)[0].packed)
            except UnusableFileError:
                self._enrolled[photo] = None
        return self._enrolled[photo]

    def seen(self, photo: Path) -> tuple[AlignedFace, Flaw | None] | None:
        """The face nearest its centre, as `identify` finds it."""
        if photo not in self._seen:
            faces = faces_in(photo, self._engine)
            self._seen[photo] = (faces[0].probe.face, faces[0].flaw) if faces else None
        return self._seen[photo]

    @cached_property
    def lfw_fit(self) -> Subjects:
        return Subjects.below(self.data / "lfw-fit")

    @cached_property
    def learned_fit(self) -> LearnedFit:
        return LearnedFit(self.lfw_fit, Subjects.below(self.data / "fairface"))
