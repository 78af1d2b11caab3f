"""Why a photo gets the name that it gets, or none: the facts, and one picture of them."""

import math
import textwrap
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from edge.enrolment.sampling import FLAW_TEXTS
from edge.errors import UnusableFileError
from edge.features.boxes import constraint_boxes
from edge.gallery.engine import Engine
from edge.gallery.loader import GalleryLoader
from edge.gallery.stills import faces_in
from edge.recognition.evidence import Evidence
from edge.recognition.recogniser import MIN_CONCENTRATION, Match
from edge.site.state import State
from edge.vision.align import FACE_SIDE
from edge.vision.face import AlignedFace

_PEOPLE_SHOWN, _ZOOM = 6, 2.5
_SIZE, _MARGIN, _COLUMN, _BAR_LEFT, _BAR_WIDTH, _ROW = (1180, 720), 24, 540, 780, 310, 32
_INK, _FAINT, _FIRST, _OTHER, _MESH, _BOX = "#1c2330", "#667085", "#1769c2", "#98a2b3", "#32e6a0", "#ffd43b"
_REASONS = {str(flaw): text for flaw, text in FLAW_TEXTS.items()} | {
    "too_small": "the face is too small; the camera must be nearer",
    "no_match": "nobody enrolled is alike enough; for a member, enrol a photo from this camera",
    "ambiguous": "two people are about equally alike, or the weight is spread over many",
    "uncalibrated": "these channels name nobody until `lassogate calibrate` has run",
}


@dataclass(frozen=True, slots=True)
class Share:
    """One person's part in a face's sparse code."""

    name: str
    weights: list[float]  # of their atoms, in the main channel's code
    residual: float | None  # fused; 1 means that their atoms explain nothing


@dataclass(frozen=True, slots=True)
class Explanation:
    """Why a face got its name, or none."""

    face: AlignedFace
    decision: str
    notes: list[str]
    shares: list[Share]


def explain(state: State, engine: Engine, photo: Path) -> Explanation:
    """About the face nearest the photo's centre."""
    faces = faces_in(photo, engine)
    if not faces:
        raise UnusableFileError("no face found")
    match = GalleryLoader(state, state.config, engine.profile).recogniser().match(faces[0].probe, faces[0].flaw)
    person = state.people.by_id(match.person_id) if match.person_id else None
    reason = _REASONS[match.refusal or "no_match"] if match.evidence else "nobody is enrolled"
    notes = _figures(match)
    if len(faces) > 1:
        notes.append(f"This is the most central of {len(faces)} faces.")
    if person and state.config.door:
        denial = state.rules.denial_for(person)
        notes.append(f"The door would deny them now: {denial}." if denial else "The rules let them in now.")
    decision = f"Named: {person.name}" if person else f"Not named: {reason}"
    return Explanation(faces[0].probe.face, decision, notes, _shares(state, match.evidence) if match.evidence else [])


def _figures(match: Match) -> list[str]:
    if match.evidence is None:
        return []
    return [
        f"Score {match.score:.2f}; a name needs 0.50.",
        f"SCI {match.evidence.concentration:.2f}; a name needs {MIN_CONCENTRATION}.",
    ]


def _shares(state: State, evidence: Evidence) -> list[Share]:
    shown, (classes, weights) = np.argsort(-evidence.ranking)[:_PEOPLE_SHOWN], evidence.code
    shares = []
    for rank, place in enumerate(shown, start=1):
        person = state.people.by_id(evidence.people[place])
        name = f"{rank}. {person.name if person else '(removed)'}"
        shares.append(Share(name, weights[classes == place].tolist(), float(1 - evidence.explained[place])))
    return [*shares, Share("Others, and background", weights[~np.isin(classes, shown)].tolist(), None)]


def picture(explanation: Explanation) -> PIL.Image.Image:
    sheet, side = PIL.Image.new("RGB", _SIZE, "white"), int(_ZOOM * FACE_SIDE)
    pen, top = PIL.ImageDraw.Draw(sheet), 84

    def write(x: float, y: float, text: str, size: int = 17, colour: str = _INK) -> None:
        pen.text((x, y), text, colour, PIL.ImageFont.load_default(size))

    def bars(y: float, title: str, rows: list[tuple[str, list[float]]], longest: float) -> None:
        write(_COLUMN, y, title, colour=_FAINT)
        for number, (name, lengths) in enumerate(rows):
            x, y = float(_BAR_LEFT), y + _ROW
            write(_COLUMN, y, name if len(name) <= 24 else name[:22] + "...")
            for length in sorted(map(abs, lengths), reverse=True):
                end = x + _BAR_WIDTH * length / longest
                pen.rectangle((x, y, end, y + 20), _OTHER if number else _FIRST, "white")
                x = end
            write(x + 8, y, f"{math.fsum(map(abs, lengths)):.2f}", colour=_FAINT)

    write(_MARGIN, _MARGIN, explanation.decision[:100], 24)
    sheet.paste(
        PIL.Image.fromarray(explanation.face.image).resize((side, side), PIL.Image.Resampling.BICUBIC), (_MARGIN, top)
    )
    for x, y in (explanation.face.landmarks.points[:, :2] * _ZOOM + (_MARGIN, top)).tolist():
        pen.ellipse((x - 1, y - 1, x + 1, y + 1), _MESH)
    for box in constraint_boxes(explanation.face.landmarks):
        x, y = _MARGIN + _ZOOM * box.x, top + _ZOOM * box.y
        pen.rectangle((x, y, x + _ZOOM * box.width, y + _ZOOM * box.height), outline=_BOX, width=2)
    write(_MARGIN, top + side + 8, "The aligned face, its landmarks and the constraint boxes", 15, _FAINT)
    write(_MARGIN, top + side + 40, "\n".join(textwrap.fill(note, 110) for note in explanation.notes))
    if shares := explanation.shares:
        heaviest = max(math.fsum(map(abs, share.weights)) for share in shares) or 1
        bars(top, "Sparse weights by person: a block for each photo", [(s.name, s.weights) for s in shares], heaviest)
        residuals = [(share.name, [share.residual]) for share in shares if share.residual is not None]
        bars(top + 9 * _ROW, "Residuals: the shortest wins", residuals, max(1, *(row[0] for _, row in residuals)))
    return sheet
