"""The solver beside SPAMS, and the daemon's time and memory, in one run on one thread.

pip install -e '.[benchmark]'
OPENBLAS_NUM_THREADS=1 python -m tools.benchmark DATA
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import spams
from tqdm import tqdm

from edge.devices.embedded_broker import LOOPBACK, embedded_broker, free_port
from edge.devices.opencv_capture import VideoFile
from edge.features.constraint import ConstraintGreys
from edge.features.feature import Feature, Vector, unit
from edge.features.learned import Learned
from edge.features.pixels import RandomFace
from edge.service.config import Config
from edge.service.engine import Engine
from edge.service.files import entries, files_below
from edge.service.identification import Identifier
from edge.service.state import State
from edge.sparse import Dictionary
from edge.sparse.lars import Floats, Indices
from edge.vision.align import align
from edge.vision.photos import read_photo

SIGNALS, ROUNDS = 100, 5
COMMAND = [sys.executable, "-m", "edge"]


def describe(engine: Engine, photos: list[Path], features: list[Feature]) -> list[Vector]:
    """For each feature, the photos' vectors: centred, of unit length and shuffled."""
    rows = []
    for photo in tqdm(photos, disable=None):
        image = read_photo(photo).image
        for landmarks in engine.landmarker.find(image, thorough=True)[:1]:
            rows.append([feature(align(image, landmarks)) for feature in features])
    order = np.random.default_rng(0).permutation(len(rows))
    return [unit(vectors - vectors.mean(axis=0))[order] for vectors in map(np.array, zip(*rows, strict=True))]


def problems(data: Path, engine: Engine) -> Iterator[tuple[Vector, Vector, float]]:
    everyday = [photo for name in ("lfw", "lfw-fit", "orl") for photo in files_below(data / name)]
    (learned,) = describe(engine, everyday, [Learned()])
    lit = [photo for number, photo in enumerate(files_below(data / "yaleb")) if number % 3]
    boxes, random = describe(engine, lit, [ConstraintGreys("downsample", "none", 430), RandomFace(432)])
    for vectors, count, penalty in (
        (learned, 750, 0.15),
        (learned, 5000, 0.15),
        (boxes, 1200, 0.05),
        (random, 1200, 0.01),
    ):
        yield vectors[:count], vectors[-SIGNALS:], penalty


def microseconds(solvers: list[Callable[[Any], object]], signals: Collection[Any]) -> list[float]:
    """For each solver, the mean over the signals in its best round. They take turns, to share any noise."""
    best = [np.inf] * len(solvers)
    for _ in range(ROUNDS):
        for index, solve in enumerate(solvers):
            started = time.perf_counter()
            for y in signals:
                solve(y)
            best[index] = min(best[index], (time.perf_counter() - started) / len(signals) * 1e6)
    return best


def race(atoms: Vector, signals: Vector, penalty: float, positive: bool) -> str:
    dictionary, gram = Dictionary(atoms), np.asfortranarray(atoms @ atoms.T)

    def peer(y: Vector) -> Any:
        column = y[:, None]
        return spams.lasso(column, Q=gram, q=atoms @ column, lambda1=penalty, pos=positive, numThreads=1)

    def objective(y: Vector, indices: Indices, weights: Floats) -> float:
        return float(np.sum((y - weights @ atoms[indices]) ** 2) / 2 + penalty * np.abs(weights).sum())

    gap = 0.0
    for y in signals:
        code, theirs = dictionary.solve(y, penalty, positive), peer(y)
        gap = max(gap, objective(y, code.indices, code.weights) - objective(y, theirs.indices, theirs.data))
    ours, spams_us = microseconds([lambda y: dictionary.solve(y, penalty, positive), peer], signals)
    shape = f"{len(atoms):,} x {atoms.shape[1]}, {penalty}, {'positive' if positive else 'signed'}"
    return f"| {shape} | {ours:,.0f} | {spams_us:,.0f} | {spams_us / ours:.1f}x | {gap:.0e} |"


def peak_mb(arguments: list[str | Path], environment: dict[str, str]) -> float:
    peak = 0.0
    with subprocess.Popen([*COMMAND, *arguments], env=os.environ | environment, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            if found := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                peak = int(found[1]) / 1024
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"lassogate {arguments[0]} failed")
    return peak


def daemon_rows(data: Path, scratch: Path, people: int) -> Iterator[str]:
    state, folder = scratch / f"state-{people}", scratch / f"people-{people}"
    folder.mkdir()
    for person in [*entries(data / "lfw-fit"), *entries(data / "lfw")][:people]:
        (folder / person.name).symlink_to(person.absolute())
    subprocess.run([*COMMAND, "init", "--state", state], check=True, capture_output=True)
    started = time.perf_counter()
    subprocess.run([*COMMAND, "import", folder, "--state", state], check=True, capture_output=True)
    import_s, opened = time.perf_counter() - started, State(state)
    yield f"| `import` of {opened.faces.count():,} faces of {len(opened.people.all()):,} people | {import_s:.1f} s |"

    identifier, stills = Identifier(opened, Engine.load(opened.config)), files_below(data / "nuaa" / "live")[::10]
    (still_us,) = microseconds([identifier.identify], stills)
    yield f"| A 640 x 480 JPEG to a verdict | {still_us / 1000:.1f} ms |"

    port = free_port()
    run: list[str | Path] = ["run", "--state", state, "--source", scratch / "visit.avi"]
    cache = {"NUMBA_CACHE_DIR": str(scratch / f"numba-{people}")}
    with embedded_broker(port):
        for start in ("first start, compiling", "later starts"):
            peak = peak_mb([*run, "--broker", f"mqtt://{LOOPBACK}:{port}"], cache)
            yield f"| The daemon's peak resident memory on 720p video, {start} | {peak:.0f} MB |"


def write_visit(data: Path, path: Path) -> None:
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 25, (1280, 720))
    for clip in entries(data / "clips" / "grid" / "s1"):
        for frame in VideoFile(clip):
            tall = cv2.resize(frame.image[..., ::-1], (900, 720))
            writer.write(cv2.copyMakeBorder(tall, 0, 0, 190, 190, cv2.BORDER_REPLICATE))
    writer.release()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print("| Atoms x dimension, penalty | Ours, µs | SPAMS, µs | Ratio | Our objective less theirs, at most |")
    print("| --- | --- | --- | --- | --- |")
    for problem in problems(data, Engine.load(Config())):
        for positive in (True, False):
            print(race(*problem, positive), flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        write_visit(data, Path(scratch) / "visit.avi")
        for people in (100, 1000):
            print("", *daemon_rows(data, Path(scratch), people), sep="\n", flush=True)


if __name__ == "__main__":
    main()
