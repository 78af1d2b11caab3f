"""The open-set protocols on which accuracy is reported, and thresholds are set."""

import random
from dataclasses import dataclass, replace
from pathlib import Path

from edge.files.listing import files_below
from edge.lab.protocols import Protocol, photos_by_person, read_protocol
from tools.accuracy.altered import covering, darkening, with_everybody, with_visitors

_DRAWS = 12
# Strangers of `lfw` whom `lfw-fit` holds under another name (model-labelled). The last may be a twin instead.
LFW_DUPLICATES = {
    "Anja_Paerson",
    "Gabrielle_Rose",
    "Mireya_Elisa_Moscoso_Rodriguez",
    "Sung_Hong_Choi",
    "Wang_Nan",
    "Yingfan_Wang",
    "Morgan_Hentzen",
}


@dataclass(frozen=True)
class Row:
    """One line of the table. The trials of its draws are pooled."""

    name: str
    draws: list[Protocol]
    limit: float | None = None  # the share of strangers who may be named; None where it is only reported
    data_set: str | None = None  # given for the rows that set the threshold
    synthetic_people: int = 0  # enrolled as well
    is_left_out_of_fit: bool = False  # each draw needs a fit without its people


def suite(data: Path, scratch: Path) -> list[Row]:
    """Altered copies of photos are written into `scratch`."""
    chance = random.Random(0)
    return [
        *_lfw(data, chance),
        Row("FairFace, a third enrolled", _fairface(data, chance), 0.003, "FairFace", is_left_out_of_fit=True),
        *_one_camera(data, chance),
        *_altered(data, scratch, chance),
    ]


def _lfw(data: Path, chance: random.Random) -> list[Row]:
    lfw = _protocol(data, "lfw")
    others = [stranger for stranger in lfw.strangers if stranger[0] not in LFW_DUPLICATES]
    with_fit = Protocol(lfw.enrol | photos_by_person(data / "lfw-fit"), lfw.probes, others)
    pairs = [_only(lfw, chance.sample(sorted(lfw.enrol), 2), lfw.strangers) for _ in range(_DRAWS)]
    return [
        Row("LFW, five photos", [lfw], 0, "LFW"),
        Row("LFW, one photo", [_first_photos(lfw)], 0.0005, "LFW"),
        Row("LFW, five photos, two people enrolled", pairs),
        Row("LFW, five photos, with `lfw-fit` enrolled too", [with_fit], 0),
        Row("LFW, five photos, among 10,000 synthetic people", [lfw], 0, synthetic_people=10_000),
        Row("LFW, five photos, among 50,000 synthetic people", [lfw], 0, synthetic_people=50_000),
    ]


def _fairface(data: Path, chance: random.Random) -> list[Protocol]:
    """Each draw's strangers are tried in two halves, so that the other half can be in the fit. A stranger's name is
    that of their group."""
    photos, draws = files_below(data / "fairface"), []
    for _ in range(_DRAWS):
        chance.shuffle(photos)
        members, others = photos[: len(photos) // 3], photos[len(photos) // 3 :]
        enrol = {str(photo): [photo] for photo in members}
        for half in (others[::2], others[1::2]):
            draws.append(Protocol(enrol, [], [(photo.parent.name, photo) for photo in half]))
    return draws


def _one_camera(data: Path, chance: random.Random) -> list[Row]:
    halves = [_protocol(data, "nuaa-a"), _protocol(data, "nuaa-b")]
    everybody = halves[0].strangers + halves[1].strangers
    alone = [_only(half, [person], everybody) for half in halves for person in half.enrol]
    orl, yaleb = _protocol(data, "orl"), _protocol(data, "yaleb")
    return [
        Row("London, half enrolled from one photo", _london(data, chance), 0, "London"),
        Row("NUAA a and b, five photos", halves, 0, "NUAA"),
        Row("NUAA a and b, one photo", list(map(_first_photos, halves)), 0, "NUAA"),
        Row("NUAA, each alone, five photos", alone, 0, "NUAA"),
        Row("NUAA, each alone, one photo", list(map(_first_photos, alone)), 0, "NUAA"),
        Row("ORL, five photos", [orl], 0, "ORL"),
        Row("Yale B, five photos in frontal light", [yaleb], 0.001, "Yale B"),
        Row("Yale B's other half, one photo in side light", [_side_lit(yaleb)]),
    ]


def _altered(data: Path, scratch: Path, chance: random.Random) -> list[Row]:
    lfw, mask = _protocol(data, "lfw"), covering("mask", scratch)
    return [
        Row("LFW, five photos, lower face covered", [with_visitors(lfw, mask)], 0.001),
        Row("LFW, five photos, eyes covered", [with_visitors(lfw, covering("eyes", scratch))], 0.001),
        Row("London, one photo, lower face covered", [with_visitors(draw, mask) for draw in _london(data, chance)]),
        Row("LFW, five photos, enrolled and seen at night", [with_everybody(lfw, darkening(scratch))]),
    ]


def _london(data: Path, chance: random.Random) -> list[Protocol]:
    people, draws = photos_by_person(data / "london"), []
    for _ in range(_DRAWS):
        members = chance.sample(sorted(people), len(people) // 2)
        strangers = [(person, photo) for person in people if person not in members for photo in people[person]]
        enrol = {person: people[person][:1] for person in members}
        draws.append(Protocol(enrol, [(person, people[person][1]) for person in members], strangers))
    return draws


def _side_lit(yaleb: Protocol) -> Protocol:
    """With members and strangers exchanged, and each member enrolled with half their face in shadow."""
    enrol = {person: [photo] for person, photo in yaleb.strangers if "A-050E+00" in photo.name}
    probes = [(person, photo) for person, photo in yaleb.strangers if [photo] != enrol[person]]
    return Protocol(enrol, probes, yaleb.probes)


def _protocol(data: Path, name: str) -> Protocol:
    return read_protocol(data / "protocols" / f"{name}.csv")


def _first_photos(protocol: Protocol) -> Protocol:
    return replace(protocol, enrol={person: photos[:1] for person, photos in protocol.enrol.items()})


def _only(protocol: Protocol, people: list[str], strangers: list[tuple[str, Path]]) -> Protocol:
    return Protocol(
        {person: protocol.enrol[person] for person in people},
        [probe for probe in protocol.probes if probe[0] in people],
        [stranger for stranger in strangers if stranger[0] not in people],
    )
