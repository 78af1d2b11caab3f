"""Reads the weights in a file of PyTorch's older format, without PyTorch and without running anything in it."""

import io
import pickle
from collections import OrderedDict
from typing import Any

import numpy as np
from numpy.typing import NDArray

_COUNT_BYTES = 8
_ADMITTED = {
    ("collections", "OrderedDict"): OrderedDict,
    ("torch", "FloatStorage"): np.dtype("<f4"),
    ("torch", "LongStorage"): np.dtype("<i8"),
    ("torch._utils", "_rebuild_tensor_v2"): lambda storage, offset, shape, *_: (storage, offset, shape),
}


class _Unpickler(pickle.Unpickler):
    """One that knows only the four names which a file of plain weights needs."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ADMITTED:
            raise pickle.UnpicklingError(f"{module}.{name} has no place in a file of weights")
        return _ADMITTED[module, name]

    def persistent_load(self, reference: Any) -> tuple[str, np.dtype[Any]]:
        _, kind, key, *_ = reference
        return key, kind


def read_weights(content: bytes) -> dict[str, NDArray[Any]]:
    """The file is five pickles, and then the values of each storage. Its tensors must be contiguous."""
    file = io.BytesIO(content)
    *_, tensors, storage_keys = (_Unpickler(file).load() for _ in range(5))
    kinds = dict(storage for storage, _, _ in tensors.values())
    storages = {}
    for key in storage_keys:
        count = int.from_bytes(file.read(_COUNT_BYTES), "little")
        storages[key] = np.frombuffer(file.read(count * kinds[key].itemsize), kinds[key])
    return {
        name: storages[key][offset : offset + int(np.prod(shape))].reshape(shape)
        for name, ((key, _), offset, shape) in tensors.items()
    }
