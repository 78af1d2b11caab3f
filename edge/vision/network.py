"""One model file, run by LiteRT."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import ArrayLike, NDArray

from edge.vision import models
from edge.vision.face import Image


class Network:
    """Feeds the model (pixel - mean) / scale, on one thread."""

    def __init__(self, name: str, mean: ArrayLike, scale: float) -> None:
        self._interpreter = Interpreter(str(models.checked_path(name)), num_threads=1)
        with _native_banner_hidden():
            self._interpreter.allocate_tensors()
        (details,) = self._interpreter.get_input_details()
        self.side = int(details["shape"][1])
        self._input = self._interpreter.tensor(details["index"])
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]
        # A whole row of means: numpy broadcasts slowly over an axis of three.
        self._mean = np.full((self.side, 3), mean, np.float32)
        self._gain = np.float32(1 / scale)
        self._lock = threading.Lock()

    def __call__(self, image: Image) -> list[NDArray[np.float32]]:
        with self._lock:
            pixels = self._input()[0]
            np.subtract(image, self._mean, out=pixels)
            pixels *= self._gain
            del pixels  # LiteRT refuses to run while a view of its memory is alive
            self._interpreter.invoke()
            return [self._interpreter.get_tensor(index) for index in self._outputs]


@contextmanager
def _native_banner_hidden() -> Iterator[None]:
    """LiteRT announces its delegate on standard error, and has no setting against it."""
    sys.stderr.flush()
    saved, sink = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(sink, 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(sink)
