"""The tables of docs/accuracy.md, as lines of Markdown."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from edge.recognition.rates import threshold_at
from edge.recognition.settings import LEVELS, PROFILES, ChannelSettings
from edge.recognition.thresholds import Calibration
from tools.accuracy.bench import Bench, Results
from tools.accuracy.peer import Peer
from tools.accuracy.photos import Photos
from tools.accuracy.suite import Row

_ONE_PHOTO = "LFW, one photo"
_MEMBERS_IN_ABLATIONS = 0.945


def beside_the_peer(photos: Photos, peer: Peer, rows: list[Row]) -> Iterator[str]:
    fused, classic = (Bench(photos, channels) for channels in PROFILES.values())
    theirs = {row.name: peer.run(row) for row in rows}
    limited = {
        row.name: float(np.nextafter(threshold_at(np.array(theirs[row.name].strangers), row.limit), 1))
        for row in rows
        if row.limit is not None
    }
    cosine = max(limited.values())
    yield from _head("Protocol", "Strangers tried", "`fused`", "Nearest stranger", f"Peer at {cosine:.3f}", "`classic`")
    worst_group = 0.0
    for row in rows:
        ours = fused.run(row)
        plain = "not run" if row.synthetic_people else classic.run(row).cell()
        nearest = f"{max(ours.strangers):+.1f}"
        yield _line(row.name, f"{len(ours.strangers):,}", ours.cell(), nearest, theirs[row.name].cell(cosine), plain)
        if row.is_left_out_of_fit:
            worst_group = _worst_group(ours)
    yield f"\nStrangers named in FairFace's worst group: {worst_group:.2%}"
    yield f"The peer's threshold is set by: {max(limited, key=limited.__getitem__)}"
    real = max(limited[row.name] for row in rows if row.name in limited and not row.synthetic_people)
    for label, lower in (("without the synthetic rows", real), ("for this row alone", limited[_ONE_PHOTO])):
        yield f"{_ONE_PHOTO}: the peer at {lower:.3f}, its threshold {label}: {theirs[_ONE_PHOTO].cell(lower)}"


def security_levels(photos: Photos, rows: list[Row]) -> Iterator[str]:
    bench = Bench(photos, PROFILES["fused"])
    yield from _head("Protocol", *(f"`{level}`" for level in LEVELS))
    for row in rows:
        if row.data_set:
            yield _line(row.name, *(bench.run(row, level).cell() for level in LEVELS))


def ablations(photos: Photos, rows: list[Row]) -> Iterator[str]:
    """Each variant's threshold is moved until it names as many members from one photo as the others do."""
    fused = PROFILES["fused"]
    with_constraint = (ChannelSettings(feature="learned", weight=9), ChannelSettings(feature="constraint"))
    variants: dict[str, tuple[Sequence[ChannelSettings], AbstractContextManager[object]]] = {
        "As shipped": (fused, nullcontext()),
        "Without the sparse code's share": (fused, patch("edge.recognition.evidence._CODE_SHARE", 0)),
        "Without the mirrored view": (fused, patch("edge.features.learned._mirrored_view", lambda *_: 0)),
        "Without the term for poor images": (fused, patch("edge.recognition.evidence._MURK_DISTANCE", 0)),
        "Without the discount for conditions": (fused, patch("edge.recognition.evidence._SAME_CONDITIONS_DISTANCE", 0)),
        "With a tenth of the weight on the constraint boxes": (with_constraint, nullcontext()),
    }
    shown = [
        row for row in rows if row.name.startswith(("FairFace", "London, half", "Yale B")) or "lower face" in row.name
    ]
    one_photo, shipped = next(row for row in rows if row.name == _ONE_PHOTO), Bench(photos, fused).profile
    assert shipped.calibration
    yield from _head("Variant", *(row.name for row in shown))
    for label, (channels, change) in variants.items():
        with change:
            bench = Bench(photos, channels)
            bench.profile.limits = shipped.limits
            _equalise(bench, one_photo, shipped.calibration)
            results = map(bench.run, shown)
            yield _line(label, *(f"{each.cell()}, {max(each.strangers):+.1f}" for each in results))


def _equalise(bench: Bench, row: Row, calibration: Calibration) -> None:
    for _ in range(3):  # which faces get a thorough look depends on the threshold
        bench.profile.calibration = calibration
        margin = float(np.quantile(bench.run(row).members, 1 - _MEMBERS_IN_ABLATIONS, method="lower"))
        calibration = replace(calibration, threshold=calibration.threshold + margin * calibration.tenfold)
    bench.profile.calibration = calibration


def _worst_group(results: Results) -> float:
    groups, named = np.array(results.stranger_names), np.greater_equal(results.strangers, 0)
    return max(float(named[groups == group].mean()) for group in set(groups))


def _head(*cells: str) -> tuple[str, str]:
    return _line(*cells), _line(*("---" for _ in cells))


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
