"""What the parts of the benchmark share: the peers, and galleries of real and of synthetic people."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from edge.config.settings import Config
from edge.enrolment.sampling import take_samples
from edge.features.feature import Vector
from edge.files.listing import entries, files_below
from edge.gallery.engine import Engine
from edge.gallery.loader import GalleryLoader
from edge.lab.evaluation import Evaluation, Method
from edge.recognition.profile import Description
from edge.site.state import State, create_state
from edge.vision.face import Image
from tools.peer import YunetAndSface
from tools.synthetic import SAMPLES, synthetic_people

COMMAND = [sys.executable, "-m", "edge"]
_PIP_PEERS = {"spams": ["spams-bin", "scikit-learn"], "mediapipe": ["mediapipe==0.10.21"]}
_ENVIRONMENTS = {"spams": "spams", "lars_path": "spams", "mediapipe": "mediapipe"}
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

Round = Callable[[], float]


def round_of(job: Callable[[Any], object], items: Collection[Any]) -> Round:
    def seconds_each() -> float:
        started = time.process_time()
        for item in items:
            job(item)
        return (time.process_time() - started) / len(items)

    return seconds_each


def best_of(rounds: int, *contenders: Round) -> list[float]:
    """They take turns, to share any noise."""
    best: list[float] = np.min([[contender() for contender in contenders] for _ in range(rounds)], axis=0).tolist()
    return best


class Workshop:
    def __init__(self, data: Path, scratch: Path) -> None:
        self.data, self.scratch, self.engine = data, scratch, Engine.load(Config())
        scratch.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def peer(self, job: str, **arrays: Any) -> Iterator[Round]:
        path = self.scratch / f"{job}.npz"
        np.savez(path, **arrays)
        command: list[Any] = [self._python_of(_ENVIRONMENTS[job]), Path(__file__).with_name("peer.py"), job, path]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(
            [command[0], "-I", *command[1:]], env=os.environ | _ONE_THREAD, text=True, **pipes
        ) as peer:

            def seconds_each(request: str = "\n") -> float:
                assert peer.stdin and peer.stdout
                print(request, end="", file=peer.stdin, flush=True)
                return float(peer.stdout.readline() or sys.exit(f"this peer failed: {' '.join(map(str, command))}"))

            seconds_each("")
            yield seconds_each

    def yunet_and_sface(self, images: list[Image]) -> Round:
        """From each image to the nearest of 500 enrolled faces."""
        peer, known = YunetAndSface(self.scratch), np.random.default_rng(0).standard_normal((500, 128), np.float32)

        def name(bgr: Image) -> int | None:
            vector = peer.central_vector(bgr)
            return None if vector is None else int((known @ vector).argmax())

        return round_of(name, [np.ascontiguousarray(image[..., ::-1]) for image in images])

    def cached(self, name: str, make: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        path = self.scratch / f"{name}.npz"
        if not path.exists():
            np.savez(path, **make())
        return dict(np.load(path))

    @cached_property
    def fitting_set(self) -> tuple[Vector, Vector]:
        """The vectors of `lfw-fit`, all channels side by side, and each one's person."""

        def describe() -> dict[str, Any]:
            evaluation, channels = Evaluation(self.engine, Method(screened=True)), self.engine.profile.channels
            people = [evaluation.describe(files_below(person)) for person in entries(self.data / "lfw-fit")]
            people = [faces for faces in people if faces]
            rows = [np.concatenate([face[channel] for channel in channels]) for faces in people for face in faces]
            return {"vectors": rows, "labels": np.repeat(np.arange(len(people)), list(map(len, people)))}

        arrays = self.cached("lfw-fit", describe)
        return arrays["vectors"], arrays["labels"]

    def by_channel(self, rows: Vector) -> Description:
        channels = self.engine.profile.channels
        return dict(
            zip(channels, np.split(rows, np.cumsum([each.dim for each in channels])[:-1], axis=-1), strict=True)
        )

    def synthetic(self, people: int) -> Description:
        """With `SAMPLES` rows for each person."""
        vectors, labels = self.fitting_set
        return {
            channel: synthetic_people(rows, labels.astype(np.intp), people)
            for channel, rows in self.by_channel(vectors).items()
        }

    def state(self, people: int, settings: str = "") -> State:
        """A fresh copy of a store with this many synthetic people. Up to 1,000, each face is of a real face's size."""
        original, copy = self.scratch / f"people-{people}", self.scratch / "state"
        if not original.exists():
            shutil.rmtree(copy, ignore_errors=True)
            create_state(copy, "fused")
            self._fill(State(copy), people)
            copy.rename(original)
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(original, copy)
        (copy / "config.toml").write_text(f'device = "door"\n{settings}')
        return State(copy)

    def _fill(self, state: State, people: int) -> None:
        loader = GalleryLoader(state, state.config, self.engine.profile)
        packed = take_samples(files_below(self.data / "orl")[0], self.engine)[0].packed if people <= 1000 else b""
        vectors = self.synthetic(people)
        with state.people.changing():
            for number in range(people):
                person_id = state.people.add(f"Synthetic {number}")
                for row in range(number * SAMPLES, (number + 1) * SAMPLES):
                    description = {channel: rows[row] for channel, rows in vectors.items()}
                    loader.vectors.store(state.faces.add(person_id, packed), description)
        loader.cache_gallery_calibration()
        state.database.close()

    def _python_of(self, name: str) -> Path:
        folder = self.scratch / name
        python = folder / "bin" / "python"
        if not python.exists():
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            subprocess.run(
                [python, "-m", "pip", "install", "--quiet", *_PIP_PEERS[name]], check=True, stdout=sys.stderr
            )
        return python
