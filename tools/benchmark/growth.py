"""How LFW's rates change as other people join its 79 members, and what a large gallery's shortlist changes."""

from collections.abc import Iterator

import numpy as np

from edge.features.feature import Vector
from edge.features.occlusion import View
from edge.recognition.calibration import gallery_calibration
from edge.recognition.evidence import AnyGallery
from edge.recognition.gallery import Gallery
from edge.recognition.large_gallery import LargeGallery
from edge.recognition.recogniser import Recogniser
from edge.service.evaluation import Evaluation, Method, match_seen
from edge.service.protocols import read_protocol
from tools.benchmark.workshop import SAMPLES, Workshop


def rows(workshop: Workshop) -> Iterator[str]:
    profile, lfw = workshop.engine.profile, read_protocol(workshop.data / "protocols" / "lfw.csv")
    evaluation = Evaluation(workshop.engine, Method(screened=True))
    members = [(person, face) for person, paths in lfw.enrol.items() for face in evaluation.describe(paths)]
    member_rows = np.array([np.concatenate([face[each] for each in profile.channels]) for _, face in members])
    probes = [(person, evaluation.see(path)) for person, path in lfw.probes]
    strangers = [evaluation.see(path) for _, path in lfw.strangers]

    def rates(gallery: AnyGallery) -> str:
        floor = gallery_calibration(profile, gallery)
        recogniser = Recogniser(profile, gallery, floors=[floor] if floor else [])
        names = [(match := match_seen(recogniser, seen)) and match.person_id for _, seen in probes]
        right = sum(name == person for name, (person, _) in zip(names, probes, strict=True))
        matches = [match for seen in strangers if (match := match_seen(recogniser, seen))]
        assert profile.calibration
        rise = (
            recogniser.thresholds[View.WHOLE] - profile.calibration.thresholds[View.WHOLE]
        ) / profile.calibration.tenfold
        fixed = sum(match.margin + rise >= 0 and not match.refusal for match in matches)
        ids = [person for person, _ in probes]
        claims = (seen and recogniser.verify(*seen, person).person_id for person, seen in probes)
        forged = (seen and recogniser.verify(*seen, ids[n % len(ids)]).person_id for n, seen in enumerate(strangers))
        return (
            f"one to one {sum(map(bool, claims)) / len(probes):.1%} / {sum(map(bool, forged))}; "
            f"{right / len(probes):.1%} named rightly, {sum(map(bool, names)) - right} wrongly; "
            f"{sum(bool(match.person_id) for match in matches)} of {len(strangers):,} strangers named, "
            f"{fixed} without the threshold's rise of {rise:.1f} tenfolds"
        )

    def galleries(label: str, others: Vector, other_owners: list[str], exhaustively: bool) -> Iterator[str]:
        vectors = workshop.by_channel(np.vstack([member_rows, others]))
        owners = [person for person, _ in members] + other_owners
        large = LargeGallery(profile, lambda channel, face_ids, _: vectors[channel][face_ids])
        large.add(range(len(owners)), owners, vectors)
        yield f"{label}, by shortlist: {rates(large)}"
        if exhaustively:
            yield f"{label}, everybody weighed: {rates(Gallery(profile, owners, vectors))}"

    real, labels = workshop.fitting_set
    yield from galleries("nobody else", real[:0], [], True)
    yield from galleries(f"{len(set(labels))} people of lfw-fit", real, list(map(str, labels)), True)
    synthetic = np.vstack(list(workshop.synthetic(50_000)))
    for people in (1000, 10_000, 50_000):
        owners = [str(row // SAMPLES) for row in range(people * SAMPLES)]
        yield from galleries(f"{people:,} synthetic people", synthetic[: len(owners)], owners, people == 1000)
