"""Loads the compiled float32 kernel ahead of its first use."""

import subprocess
import sys

import numpy as np
from numba.core import event

from edge.sparse.dictionary import Dictionary

# Where SciPy is installed, numba loads this for routines that the kernel does not use. A None makes it seem absent.
_UNUSED = "scipy.linalg.cython_blas"


class _NotCachedError(Exception):
    pass


class _RefuseToCompile(event.Listener):  # type: ignore[misc]
    def on_start(self, _event: object) -> None:
        raise _NotCachedError

    def on_end(self, _event: object) -> None:
        pass


def warm_up() -> None:
    """If numba's cache is cold, another process fills it: compiling leaves some 70 MB that is never returned."""
    sys.modules.setdefault(_UNUSED, None)  # type: ignore[arg-type]
    try:
        with event.install_listener("numba:compile", _RefuseToCompile()):
            _solve_once()
    except _NotCachedError:
        subprocess.run([sys.executable, "-P", "-m", __name__], check=False, stderr=subprocess.DEVNULL)
        _solve_once()
    finally:
        if sys.modules[_UNUSED] is None:
            del sys.modules[_UNUSED]


def _solve_once() -> None:
    Dictionary(np.eye(2, dtype=np.float32)).solve([1, 0])


if __name__ == "__main__":
    _solve_once()
