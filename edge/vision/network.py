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

_most_copies = 1


class Network:
    """Feeds the model (pixel - mean) / scale, on the caller's thread. Threads take turns, or copies if allowed."""

    def __init__(self, name: str, mean: ArrayLike, scale: float) -> None:
        self._path, self._gain = str(models.checked_path(name)), np.float32(1 / scale)
        with _native_banner_hidden():  # it is printed only once
            first = self._copy()
        (details,) = first.get_input_details()
        self.side, self._input = int(details["shape"][1]), details["index"]
        self._outputs = [output["index"] for output in first.get_output_details()]
        # A whole row of means: numpy broadcasts slowly over an axis of three.
        self._mean = np.full((self.side, 3), mean, np.float32)
        self._idle, self._copies, self._returned = [first], 1, threading.Condition()

    def __call__(self, image: Image) -> list[NDArray[np.float32]]:
        with self._returned:
            self._returned.wait_for(lambda: self._idle or self._copies < _most_copies)
            self._copies += not self._idle
            interpreter = self._idle.pop() if self._idle else self._copy()
        try:
            pixels = interpreter.tensor(self._input)()[0]
            np.subtract(image, self._mean, out=pixels)
            pixels *= self._gain
            del pixels  # LiteRT refuses to run while a view of its memory is alive
            interpreter.invoke()
            return [interpreter.get_tensor(index) for index in self._outputs]
        finally:
            with self._returned:
                self._idle.append(interpreter)
                self._returned.notify()

    def _copy(self) -> Interpreter:
        interpreter = Interpreter(self._path, num_threads=1)
        interpreter.allocate_tensors()
        return interpreter


@contextmanager
def copies_allowed(count: int) -> Iterator[None]:
    """Each costs about as much memory as its model's file."""
    global _most_copies
    _most_copies = max(count, 1)
    try:
        yield
    finally:
        _most_copies = 1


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
