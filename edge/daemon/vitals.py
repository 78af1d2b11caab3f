"""How a running daemon is doing, as it tells `doctor` and the console."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np

from edge.daemon.control_socket import Request, ask_daemon
from edge.vision.blindness import is_featureless
from edge.vision.face import Image
from edge.vision.liveness import is_colourless

_GLARING_LEVEL = 250


@dataclass(frozen=True, slots=True)
class Light:
    """The exposure of a frame."""

    bright_level: int  # the grey level that the brightest tenth of the picture reaches
    glaring_share: float
    is_featureless: bool
    is_colourless: bool

    @classmethod
    def of(cls, image: Image) -> "Light":
        grey = cv2.cvtColor(np.ascontiguousarray(image[::4, ::4]), cv2.COLOR_RGB2GRAY)
        return cls(
            int(np.quantile(grey, 0.9)),
            float(np.mean(grey >= _GLARING_LEVEL)),
            is_featureless(image),
            is_colourless(image),
        )


@dataclass(frozen=True, slots=True)
class Vitals:
    """The status, and what is too private or too long for the broker."""

    status: dict[str, Any]
    light: Light | None  # None without a recent frame
    log_failure: str | None
    has_broker: bool
    broker_complaint: str | None


def vitals_of(folder: Path) -> Vitals | None:
    """Asks the daemon that runs on this state folder. None if it does not answer."""
    answer = ask_daemon(folder, Request.VITALS)
    return msgspec.json.decode(answer, type=Vitals) if answer else None
