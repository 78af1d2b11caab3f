"""Ten thousand synthetic people: classifying among them, and adding one while the daemon runs."""

import subprocess
import time
from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np

from edge.devices.camera import Frame
from edge.gallery.loader import GalleryLoader
from tools.benchmark.faces import clip, speaker_clips
from tools.benchmark.workshop import COMMAND, Workshop, best_of, round_of
from tools.rig import ROOMY, daemon_of, logged, timed
from tools.synthetic import SAMPLES

_PEOPLE, _FPS = 10_000, 15


def classify(workshop: Workshop) -> Iterator[str]:
    state = workshop.state(_PEOPLE)
    gallery = GalleryLoader(state, state.config, workshop.engine.profile).gallery()
    assert gallery
    main, faces = workshop.engine.profile.main_channel, list(map(workshop.by_channel, workshop.fitting_set[0][::17]))
    plain = np.random.default_rng(0).standard_normal((_PEOPLE * SAMPLES, main.dim), np.float32)
    weighing, passing = (
        round_of(lambda face: gallery.weigh(face), faces),
        round_of(lambda face: plain @ face[main], faces),
    )
    ours, one_pass = best_of(7, weighing, passing)
    yield f"{1e3 * ours:.2f} ms in all channels; one float32 pass: {1e3 * one_pass:.2f} ms ({ours / one_pass:.1f}x)"


def adding(workshop: Workshop) -> Iterator[str]:
    enrolled, visit = speaker_clips(workshop)
    state, images, delays_s = workshop.state(_PEOPLE, ROOMY), clip(visit), []

    def frames() -> Iterator[Frame]:
        started = time.monotonic()
        for frame in timed(islice(cycle([*images, *images[::-1]]), 12 * _FPS), _FPS):
            yield frame
            delays_s.append(time.monotonic() - started - frame.time_s)

    with (
        daemon_of(state, workshop.engine) as daemon,
        subprocess.Popen([*COMMAND, "enroll", "New", enrolled, "--state", state.folder], stdout=subprocess.DEVNULL),
    ):
        daemon.loop.replay(frames(), paced=True)
    named = [event.name for event in logged(state) if event.name]
    worst_s = max(delays_s)
    yield f"the slowest frame was done {1e3 * worst_s:.0f} ms after it came ({worst_s * _FPS:.1f} frames); {named=}"
