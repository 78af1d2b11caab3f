"""Sets the default thresholds in edge/recognition/thresholds.json, and prints the accuracy that results.

    python -m tools.thresholds DATA SCRATCH [--check] [--security LEVEL] [--profiles NAME ...]

A threshold is the lowest at which every protocol of `protocol_suite` keeps to its target for strangers,
plus a safety margin. So the figures printed are tuned ones. `--check` only prints them.
"""

import argparse
import math
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import msgspec
import numpy as np
from tqdm import tqdm

from edge.features.occlusion import View
from edge.recognition.hygiene import remoteness
from edge.recognition.profile import THRESHOLDS_PATH, Calibration, Description
from edge.recognition.rates import threshold_at
from edge.recognition.recogniser import Match, Recogniser
from edge.recognition.settings import LEVELS, PROFILES, ChannelSettings
from edge.service.config import Config, RecognitionConfig
from edge.service.engine import Engine
from edge.service.evaluation import Evaluation, Method, Seen, match_seen
from edge.service.protocols import Protocol
from tools.protocol_suite import Row, suite

CHOICES: dict[str, tuple[ChannelSettings, ...]] = {
    "fused": PROFILES["fused"],
    "classic": PROFILES["classic"],
    "random": (ChannelSettings(feature="random"),),
}
LENIENCY = {"fused": 1, "classic": 3, "random": 3}  # on the targets for strangers
SAFETY_TENFOLDS = 0.15
PEOPLE = 100  # the thresholds are taken to hold up to this many; LFW has 79
SAME_PERSON_SHARE = 0.99


class Bench:
    """An evaluation that looks at each photo once, however many galleries it is tried against."""

    def __init__(self, evaluation: Evaluation, rows: list[Row]) -> None:
        self.evaluation, self.profile = evaluation, evaluation.engine.profile
        draws = [draw for row in rows for draw in row.draws]
        tried = dict.fromkeys(path for draw in draws for _, path in draw.probes + draw.strangers)
        self.seen: dict[Path, Seen | None] = {path: evaluation.see(path) for path in tqdm(tried, disable=None)}
        enrolled = {path for draw in draws for paths in draw.enrol.values() for path in paths}
        self.described = {path: evaluation.describe([path]) for path in enrolled}

    def samples(self, draw: Protocol) -> dict[str, list[Description]]:
        return {
            person: [description for path in paths for description in self.described[path]]
            for person, paths in draw.enrol.items()
        }

    def strangers(self, row: Row) -> list[Match | None]:
        """By the shipped thresholds alone, so that these are safe with no help from the site's calibration."""
        matches = []
        for draw in row.draws:
            recogniser = Recogniser(self.profile, self.evaluation.enrol(self.samples(draw)).gallery)
            matches += [self.match(recogniser, path) for _, path in draw.strangers]
        return matches

    def match(self, recogniser: Recogniser, path: Path) -> Match | None:
        return match_seen(recogniser, self.seen[path])

    def nearest_stranger(self, rows: list[Row]) -> float:
        """The least distance from any stranger to the mean of any member."""
        nearest, main = math.inf, self.profile.main_channel
        for draw in (draw for row in rows if not row.altered for draw in row.draws):
            samples = [faces for faces in self.samples(draw).values() if faces]
            means = np.array([np.mean([face[main] for face in faces], axis=0) for faces in samples])
            for _, path in draw.strangers:
                if (seen := self.seen[path]) and not seen[1]:
                    nearest = min(nearest, float(np.linalg.norm(means - seen[0].main_vector, axis=1).min()))
        return nearest

    def remoteness_limit(self, draw: Protocol, count: int) -> float:
        """Within which nearly every probe is from the first `count` of its own person's samples."""
        samples, main = self.samples(draw), self.profile.main_channel
        own = [
            remoteness(seen[0].main_vector, np.array([face[main] for face in samples[person][:count]]))
            for person, path in draw.probes
            if (seen := self.seen[path]) and not seen[1]
        ]
        return float(np.quantile(own, SAME_PERSON_SHARE))

    def sitting_distances(self, orl: Protocol) -> list[float]:
        """Between ORL's photos of one person, which differ in pose and expression, as a visit's frames do."""
        photos = orl.probes + orl.strangers
        faces = [(person, seen[0].main_vector) for person, path in photos if (seen := self.seen[path])]
        return [float(np.linalg.norm(a - b)) for (one, a), (other, b) in combinations(faces, 2) if one == other]


def strengths(matches: list[Match | None], view: View) -> np.typing.NDArray[np.float64]:
    """-inf where nobody would be named in this view, whatever the threshold."""
    usable = (match.evidence if match and match.view is view and not match.refusal else None for match in matches)
    return np.array([evidence.strength[evidence.candidate] if evidence else -math.inf for evidence in usable])


def calibrate(bench: Bench, rows: list[Row], leniency: float) -> Calibration:
    lfw, orl = rows[0].draws[0], next(row for row in rows if row.name == "ORL").draws[0]
    calibration = Calibration(
        thresholds=dict.fromkeys(bench.profile.views, 0.9),
        people=PEOPLE,
        tenfold=0.05,
        surely_same=bench.nearest_stranger(rows),
        # Everyday photos differ the most; but a few near copies are the poorest guide to a person's range.
        surely_different=max(bench.remoteness_limit(lfw, 5), bench.remoteness_limit(orl, 2)),
        within_visit=float(np.quantile(bench.sitting_distances(orl), SAME_PERSON_SHARE)),
    )
    for _ in range(2):  # which faces get a thorough look depends on the threshold
        bench.profile.calibration = calibration
        tried = [(row, bench.strangers(row)) for row in rows]
        everyday = strengths(tried[0][1], View.WHOLE)
        tenfold = (threshold_at(everyday, 0.003) - threshold_at(everyday, 0.1)) / math.log10(0.1 / 0.003)
        thresholds = {
            view: max(threshold_at(strengths(matches, view), row.fpir_target * leniency) for row, matches in tried)
            + SAFETY_TENFOLDS * tenfold
            for view in bench.profile.views
        }
        calibration = replace(calibration, thresholds=thresholds, tenfold=tenfold)
    return calibration


def report(bench: Bench, rows: list[Row]) -> None:
    print("| Protocol | Members named rightly | Strangers named |\n| --- | --- | --- |")
    for row in rows:
        members, strangers = [], []
        for draw in row.draws:
            recogniser = bench.evaluation.enrol(bench.samples(draw))
            for person, path in draw.probes + draw.strangers:
                match = bench.match(recogniser, path)
                named = match.person_id if match else None
                if person in draw.enrol:
                    members.append(named == person)
                else:
                    strangers.append(named is not None)
        admitted = f"{np.mean(strangers):.2%} ({sum(strangers)} of {len(strangers):,})"
        print(f"| {row.name} | {np.mean(members):.1%} | {admitted} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("scratch", type=Path, help="a folder for altered copies of photos")
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--security", choices=LEVELS, nargs="+", default=["standard"])
    parser.add_argument("--profiles", choices=CHOICES, nargs="+", default=list(CHOICES))
    arguments = parser.parse_args()
    rows = suite(arguments.data, arguments.scratch)
    for name in arguments.profiles:
        engine = Engine.load(Config(recognition=RecognitionConfig(channels=CHOICES[name])))
        bench = Bench(Evaluation(engine, Method(screened=True)), rows)
        if not arguments.check:
            bench.profile.calibration = calibrate(bench, rows, LENIENCY[name])
            shipped = msgspec.json.decode(THRESHOLDS_PATH.read_bytes())
            shipped[name] = {"signature": bench.profile.signature, "calibration": bench.profile.calibration}
            THRESHOLDS_PATH.write_bytes(msgspec.json.format(msgspec.json.encode(shipped)) + b"\n")
        for security in arguments.security:
            print(f"\n{name}, {security}\n")
            bench.evaluation.method = Method(screened=True, security=security)
            report(bench, rows)


if __name__ == "__main__":
    main()
