"""The whole main job on sample faces: enrolment, the daemon, a broker and a subscriber."""

import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import PIL.Image
from paho.mqtt.client import MQTTMessage

from edge.daemon.run import Overrides, run_daemon
from edge.devices.embedded_broker import LOOPBACK, embedded_broker, free_port, subscriber
from edge.enrolment.enrolment import Enrolment, Terms
from edge.gallery.engine import Engine
from edge.gallery.needed_models import models_for
from edge.lab.sample_faces import sample_faces
from edge.recognition.settings import PROFILES, ProfileName
from edge.site.state import State, create_state
from edge.vision.fetch import fetch
from edge.vision.models import ModelError
from edge.vision.tracking import REMEMBERED_S

_FPS, _FRAMES_PER_PHOTO = 5, 3
_SHOWN = 3  # photos of each visitor; the rest are enrolled
_ROOM_SIZE, _ROOM_GREY = (640, 480), 60
_MEMBER, _WATCHED = Terms(allow=True), Terms(watch_lists=["demo"])
_CAST = (_MEMBER, _MEMBER, None, _WATCHED, _MEMBER)  # None is the stranger


def run_demo(say: Callable[[str], None], receive: Callable[[str, str], None]) -> None:
    """`receive` gets the topic and payload of each event and alarm that reaches the subscriber."""
    profile = _best_profile(say)
    say("Sample faces: the ORL set, by Olivetti Research Laboratory, Cambridge")
    subjects = sorted(sample_faces().items(), key=lambda subject: -len(subject[1]))
    with tempfile.TemporaryDirectory() as scratch:
        create_state(Path(scratch) / "state", profile)
        state = State(Path(scratch) / "state")
        enrolment = Enrolment(state, Engine.load(state.config))
        for (subject, photos), terms in zip(subjects, _CAST, strict=False):
            name = f"ORL subject {subject[1:]}"
            if terms:
                added = enrolment.enrol(name, photos[:-_SHOWN], terms, tick=lambda: None).added
                say(f"Enrolled {name} from {added} photos: {'on a watch list' if terms.watch_lists else 'a member'}")
            else:
                say(f"Left out {name}: a stranger")
        enrolment.finish()
        frames = Path(scratch) / "frames"
        film([photos[-_SHOWN:] for _, photos in subjects[: len(_CAST)]], frames)
        say("They now pass the camera in that order, as other photos of them show them. A subscriber receives:")
        _play(state, frames, receive)


def film(visits: Sequence[Sequence[Path]], folder: Path) -> None:
    """Frames of each visit's photos in turn, with an empty room between visits."""
    folder.mkdir()
    empty: list[Path | None] = [None] * int((REMEMBERED_S + 1) * _FPS)
    shots = [shot for photos in visits for shot in [*np.repeat(np.array(photos), _FRAMES_PER_PHOTO), *empty]]
    for number, shot in enumerate(shots):
        frame = PIL.Image.new("L", _ROOM_SIZE, _ROOM_GREY)
        if shot:
            with PIL.Image.open(shot) as photo:
                frame.paste(photo.resize((2 * photo.width, 2 * photo.height)), (220 + number % 8, 120))
        frame.save(folder / f"{number}.png", compress_level=1)


def _best_profile(say: Callable[[str], None]) -> ProfileName:
    fetch(models_for(PROFILES["classic"]), None, say)
    try:
        fetch(models_for(PROFILES["fused"]), None, say)
    except ModelError as error:
        say(f"Profile: classic, since the learned model is not to be had: {error}")
        return "classic"
    say("Profile: fused")
    return "fused"


def _play(state: State, frames: Path, receive: Callable[[str, str], None]) -> None:
    port, signed_off = free_port(), threading.Event()

    def on_message(message: MQTTMessage) -> None:
        if message.topic.endswith(("/event", "/alarm")):
            receive(message.topic, message.payload.decode())
        elif message.payload == b"offline":
            signed_off.set()

    with embedded_broker(port), subscriber(port, "lassogate/#", on_message):
        run_daemon(state, Overrides(str(frames), _FPS, f"mqtt://{LOOPBACK}:{port}"), threading.Event())
        signed_off.wait(timeout=5)
