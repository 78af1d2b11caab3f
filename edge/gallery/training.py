"""The faces that a channel is fitted on: the gallery's, or those in photos."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from edge.errors import UnusableFileError
from edge.gallery.stills import central_face
from edge.site.state import State
from edge.vision.face import AlignedFace
from edge.vision.landmarker import Landmarker


def gallery_faces(state: State) -> Iterator[tuple[str, AlignedFace]]:
    for face_id, person_id in state.faces.owners():
        if face := state.faces.get(face_id):
            yield person_id, face


def photo_faces(
    people: Mapping[str, Sequence[Path]], landmarker: Landmarker | None, skip: Callable[[Path, str], object]
) -> Iterator[tuple[str, AlignedFace]]:
    """Without a landmarker, each whole image is the face."""
    for person, paths in people.items():
        for path in paths:
            try:
                yield person, central_face(path, landmarker)
            except UnusableFileError as fault:
                skip(path, str(fault))
