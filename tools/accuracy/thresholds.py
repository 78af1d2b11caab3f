"""Sets the figures in edge/recognition/thresholds.json, and shows how well a threshold travels to unseen data.

One rule gives the threshold. Each data set asks for the strength that one in a thousand of its strangers reaches, as a
site's own members do. The highest of those is taken, plus a reserve for sites that are unlike any of them.
"""

import math
from collections.abc import Iterator
from itertools import combinations

import msgspec
import numpy as np

from edge.recognition import thresholds
from edge.recognition.calibration import safe_threshold
from edge.recognition.hygiene import remoteness
from edge.recognition.rates import threshold_at
from edge.recognition.settings import PROFILES, ChannelSettings
from edge.recognition.thresholds import Calibration, IdentityLimits, Shipped
from tools.accuracy.bench import Bench, Results, Site
from tools.accuracy.photos import Photos
from tools.accuracy.suite import Row

_PEOPLE = 100  # the thresholds are taken to hold up to this many; LFW has 79
_SAME_PERSON_SHARE = 0.99
_WIDEST_SPREAD, _RESERVE = 3, 0.75  # tenfolds
_NEARER_THAN_ANY_STRANGER = 0.93  # a larger gallery holds nearer look-alikes than these data sets do


def set_thresholds(photos: Photos, rows: list[Row]) -> Iterator[str]:
    """For `fused`, and for any other choice whose arrays have been fitted again."""
    for name, channels in (PROFILES | {"random": (ChannelSettings(feature="random"),)}).items():
        bench = Bench(photos, channels)
        if name == "fused" or bench.profile.calibration is None:
            yield from _set_for(name, bench, rows)


def _set_for(name: str, bench: Bench, rows: list[Row]) -> Iterator[str]:
    """Stores the figures under this name, and yields the lines of a table."""
    profile, rows = bench.profile, [row for row in rows if row.data_set]
    profile.limits = None  # so that the limits are measured on every photo, not on those that earlier ones let in
    sites = {row.name: list(bench.sites(row)) for row in rows}
    lfw, orl = (next(sites[row.name][0] for row in rows if row.data_set == each) for each in ("LFW", "ORL"))
    limits = IdentityLimits(
        surely_same=_NEARER_THAN_ANY_STRANGER
        * min(_nearest_stranger(site) for draws in sites.values() for site in draws),
        # Everyday photos differ the most; but one photo, or a few near copies, are the poorest guide to a person.
        surely_different=max(_remoteness_limit(lfw, 5), _remoteness_limit(lfw, 1), _remoteness_limit(orl, 2)),
    )
    everyday = np.array(_stranger_strengths([lfw]))
    tenfold = (threshold_at(everyday, 0.003) - threshold_at(everyday, 0.1)) / math.log10(0.1 / 0.003)
    spread, within_visit = _WIDEST_SPREAD * tenfold, _within_sitting_limit(orl)
    asked = {row.name: safe_threshold(_stranger_strengths(sites[row.name]), spread) for row in rows}

    def calibration_from(chosen: list[Row]) -> Calibration:
        threshold = max(asked[row.name] for row in chosen) + _RESERVE * tenfold
        return Calibration(threshold, _PEOPLE, tenfold, spread, within_visit)

    calibration = calibration_from(rows)
    entries = thresholds.shipped() | {name: Shipped(profile.signature, calibration, limits)}
    thresholds.PATH.write_bytes(msgspec.json.format(msgspec.json.encode(entries)) + b"\n")

    yield "| Left out | It asks for | The others' threshold | Members / strangers named | Nearest stranger |"
    yield "| --- | --- | --- | --- | --- |"
    profile.limits = limits
    for data_set in dict.fromkeys(row.data_set for row in rows):
        own = [row for row in rows if row.data_set == data_set]
        profile.calibration = calibration_from([row for row in rows if row not in own])
        results = Results.pooled([bench.run(row) for row in own])
        cells = f"{max(asked[row.name] for row in own):.3f} | {profile.calibration.threshold:.3f} | {results.cell()}"
        yield f"| {data_set} | {cells} | {max(results.strangers):+.1f} |"
    profile.calibration = calibration


def _stranger_strengths(sites: list[Site]) -> list[float]:
    strengths = []
    for site in sites:
        for _, photo in site.draw.strangers:
            if probe := site.probe(photo):
                evidence = site.gallery.weigh(probe.thorough_description)
                strengths.append(float(evidence.strength[evidence.candidate]))
    return strengths


def _nearest_stranger(site: Site) -> float:
    """The least distance from any stranger to the mean of any member."""
    main = site.profile.main_channel
    means = np.array([np.mean([face[main] for face in faces], axis=0) for faces in site.samples.values() if faces])
    probes = filter(None, (site.probe(photo) for _, photo in site.draw.strangers))
    return min(float(np.linalg.norm(means - probe.main_vector, axis=1).min()) for probe in probes)


def _remoteness_limit(site: Site, count: int) -> float:
    """Within which nearly every probe is from the first `count` of its own person's samples."""
    main = site.profile.main_channel
    own = [
        remoteness(main, probe.main_vector, np.array([face[main] for face in site.samples[person][:count]]))
        for person, photo in site.draw.probes
        if (probe := site.probe(photo))
    ]
    return float(np.quantile(own, _SAME_PERSON_SHARE))


def _within_sitting_limit(orl: Site) -> float:
    """ORL's photos of one person differ in pose and expression, as a visit's frames do."""
    photos = orl.draw.probes + orl.draw.strangers
    faces = [(person, probe.main_vector) for person, photo in photos if (probe := orl.probe(photo))]
    distances = [np.linalg.norm(a - b) for (one, a), (other, b) in combinations(faces, 2) if one == other]
    return float(np.quantile(distances, _SAME_PERSON_SHARE))
