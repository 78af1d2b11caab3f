"""From a source's name to its frames."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from edge.config.settings import CameraConfig
from edge.devices.camera import CameraError, Frame
from edge.devices.live_feed import LiveFeed
from edge.devices.opencv_capture import OpenCvCamera, VideoFile
from edge.devices.picamera import PiCamera
from edge.errors import LassogateError, UnusableFileError, UsageError
from edge.files.listing import entries, is_photo
from edge.vision.photos import read_photo

_STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")

log = logging.getLogger(__name__)


def source_named(name: str | None, camera: CameraConfig, fps: float | None) -> LiveFeed | Iterable[Frame]:
    """A live feed, or a recording: this one look decides which. Without a name, it is the configured source.

    `fps` replaces a video's own rate.
    """
    source = name or camera.source
    size, path = (camera.width, camera.height), Path(source)
    scheme, is_url, rest = source.partition("://")
    if source == "picamera":
        return LiveFeed(partial(PiCamera, size, camera.stall_s))
    if is_url:
        if scheme.lower() not in _STREAM_SCHEMES:
            raise UsageError(f"a camera's URL starts with one of {', '.join(_STREAM_SCHEMES)}")
        return LiveFeed(partial(OpenCvCamera.stream, f"{scheme.lower()}://{rest}", camera.stall_s))
    if not (path.is_file() or path.is_dir() or path.is_fifo()):
        # A camera that is unplugged has no file. Only a name that was just typed is more likely to be a slip.
        if name and not path.exists() and not path.resolve().is_relative_to("/dev"):
            raise CameraError(f"there is no camera, video or folder at {source.rpartition('@')[2]}")
        return LiveFeed(partial(OpenCvCamera.device, source, size, fps or camera.fps))
    if path.is_dir():
        photos = [entry for entry in entries(path) if is_photo(entry)]
        if not photos:
            raise LassogateError(f"the folder {path} holds no images")
        return _folder_frames(photos, fps or camera.fps)
    try:
        return _folder_frames([path], 1) if is_photo(path) else VideoFile(path, fps)
    except UnusableFileError as fault:
        raise LassogateError(f"{path}: {fault}") from fault


def _folder_frames(photos: list[Path], fps: float) -> Iterator[Frame]:
    usable = False
    for index, path in enumerate(photos):
        try:
            image = read_photo(path).image
        except UnusableFileError as fault:
            log.warning("skipped %s: %s", path, fault)
            continue
        usable = True
        yield Frame(image, index / fps)
    if not usable:
        raise LassogateError("no frame could be read")
