"""Stills, tracked faces, video and an empty scene, beside YuNet and SFace, and the mediapipe package."""

import time
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from edge.devices.opencv_capture import VideoFile
from edge.enrolment.enrolment import Enrolment, Terms
from edge.files.listing import files_below
from edge.gallery.loader import GalleryLoader
from edge.gallery.stills import faces_of
from edge.site.state import State
from edge.vision.face import Image
from edge.vision.photos import Photo, read_photo
from edge.vision.tracking import Track, Tracker
from tools.benchmark.workshop import Workshop, best_of, round_of
from tools.rig import DOOR, ROOMY, daemon_of, timed


def framed(images: Iterable[Image], width: int = 640, height: int = 480) -> list[Image]:
    """As tall as the frame, and in its middle."""
    frames = []
    for image in images:
        tall = cv2.resize(image, (min(image.shape[1] * height // image.shape[0], width), height))
        left = (width - tall.shape[1]) // 2
        wide = cv2.copyMakeBorder(tall, 0, 0, left, width - left - tall.shape[1], cv2.BORDER_REPLICATE)
        frames.append(np.asarray(wide, np.uint8))
    return frames


def clip(path: Path, width: int = 640, height: int = 480) -> list[Image]:
    return framed((frame.image for frame in VideoFile(path)), width, height)


def speaker_clips(workshop: Workshop) -> list[Path]:
    return files_below(workshop.data / "clips" / "grid" / "s2")


def still(workshop: Workshop) -> Iterator[str]:
    engine, state, photos = workshop.engine, workshop.state(92), []
    for person in sorted((workshop.data / "nuaa" / "live").iterdir()):
        Enrolment(state, engine).enrol(person.name, files_below(person)[:40:8], Terms(), lambda: None)
        photos += files_below(person)[4::13]
    images, recogniser = (
        [read_photo(photo).image for photo in photos],
        GalleryLoader(state, state.config, engine.profile).recogniser(),
    )

    def names(image: Image) -> list[str | None]:
        return [recogniser.match(face.probe, face.flaw).person_id for face in faces_of(Photo(image, 1), engine)]

    named = sum(any(names(image)) for image in images)
    ours, theirs = best_of(3, round_of(names, images), workshop.yunet_and_sface(images))
    yield (
        f"{1e3 * ours:.1f} ms ({named} of {len(images)} named); "
        f"YuNet and SFace: {1e3 * theirs:.1f} ms ({theirs / ours:.1f}x)"
    )


def landmarks(workshop: Workshop) -> Iterator[str]:
    """The first clip of each person. Like the peer, it does not look for a second face meanwhile."""
    landmarker = workshop.engine.landmarker
    for kind in ("grid", "signing"):
        seconds, errors = np.zeros(3), []
        for person in sorted((workshop.data / "clips" / kind).iterdir()):
            images = clip(files_below(person)[0])
            first = Tracker(landmarker).update(images[0], 0)[0]

            def tracked(images: list[Image] = images, first: Track = first) -> list[Track]:
                tracks, tracker = [first], Tracker(landmarker)
                for frame in timed(images, 25):
                    tracks.append(tracker.follow(tracks[-1], frame.image, frame.time_s) or tracks[-1])
                return tracks[1:]

            pairs = list(zip(images, tracked(), strict=True))
            always = round_of(lambda pair: landmarker.follow(pair[0], pair[1].landmarks), pairs)
            with workshop.peer("mediapipe", items=images) as peer:
                seconds += np.array(best_of(3, round_of(tracked, [images]), always, peer)) / [len(images), 1, 1]
            for image, track in pairs:
                if track.anchor.time_s != track.seen_at and (fitted := landmarker.follow(image, track.landmarks)):
                    offsets = (fitted.points - track.landmarks.points)[:, :2]
                    errors.append(np.linalg.norm(offsets, axis=1).mean() / fitted.eye_distance)
        ours, mesh, theirs = 1e3 * seconds / len(list((workshop.data / "clips" / kind).iterdir()))
        yield (
            f"{kind}: {ours:.2f} ms; mediapipe {theirs:.2f} ms ({theirs / ours:.1f}x); with the mesh on every frame "
            f"{mesh:.2f} ms ({theirs / mesh:.1f}x); carried points are {np.mean(errors):.1%} of the eye distance "
            f"from the mesh's, {np.quantile(errors, 0.99):.1%} at the 99th percentile"
        )


def video(workshop: Workshop) -> Iterator[str]:
    enrolled, visit = speaker_clips(workshop)
    images = clip(visit)
    images = [*images, *images[::-1], *images]  # nine seconds
    for label, settings in (("no door", ""), ("with a door", DOOR)):
        state = workshop.state(99, ROOMY + settings)
        Enrolment(state, workshop.engine).enrol("Speaker", [enrolled], Terms(allow=True), lambda: None)

        def visit_once(state: State = state) -> float:
            with daemon_of(state, workshop.engine) as daemon:
                return round_of(lambda frames: daemon.loop.replay(frames, paced=False), [timed(images, 25)])() / len(
                    images
                )

        ours, theirs = best_of(3, visit_once, workshop.yunet_and_sface(images[::10]))
        yield f"{label}: {1e3 * ours:.1f} ms a frame; YuNet and SFace {1e3 * theirs:.1f} ms ({theirs / ours:.0f}x)"


def empty_scene(workshop: Workshop) -> Iterator[str]:
    """720p at 15 frames a second, in real time, with the daemon's other threads running."""
    rng = np.random.default_rng(0)
    room = cv2.resize(next(iter(VideoFile(workshop.data / "clips" / "backs-turned.mp4"))).image, (1280, 720))
    face = clip(speaker_clips(workshop)[0])[0][80:440, 180:460]

    def noisy(image: Image, light: float, noise: float) -> Image:
        return rng.normal(light * image, noise).clip(0, 255).astype(np.uint8)

    for light, noise in ((1, 4), (0.3, 10)):
        frames = [noisy(np.asarray(room, np.uint8), light, noise) for _ in range(12)]
        with daemon_of(workshop.state(100, ROOMY + DOOR), workshop.engine) as daemon:
            started, cpu = time.monotonic(), time.process_time()
            daemon.loop.replay(timed(islice(cycle(frames), 300), 15), paced=True)
            share = (time.process_time() - cpu) / (time.monotonic() - started)
        delays = []
        for wait, scale, x in ((20, 1.5, 400), (25, 1, 100), (31, 0.6, 900), (36, 0.6, 50), (47, 0.45, 1000)):
            small, scene = cv2.resize(face, None, fx=scale, fy=scale), np.array(room, np.uint8)
            scene[100 : 100 + small.shape[0], x : x + small.shape[1]] = small
            tracker = Tracker(workshop.engine.landmarker)
            images = [*islice(cycle(frames), wait), *(noisy(scene, light, noise) for _ in range(8))]
            seen = [bool(tracker.update(frame.image, frame.time_s)) for frame in timed(images, 15)][wait:]
            delays.append(seen.index(True) + 1 if any(seen) else None)
        yield f"light {light}, noise {noise}: {share:.1%} of a core; visitors, near to far, noticed in frame {delays}"
