"""The memory budget. Stock Pi OS ignores systemd's `MemoryMax`, so the program keeps to it by itself."""

import ctypes
import mmap
from dataclasses import dataclass

import psutil

from edge.errors import LassogateError
from edge.features.learned import Learned
from edge.recognition.profile import Profile

# The daemon with nobody enrolled, as `tools/benchmark.py` measures it, with room for 720p frames.
_RUNTIME_MB, _LEARNED_MB = 235, 25
_MOST_CACHE_MB = 16
# While the roster changes, the old gallery is in use as the new one is built from a third copy.
_COPIES = 4
_BOOKKEEPING_BYTES = 500


def resident_mb() -> float:
    return float(psutil.Process().memory_info().rss / 2**20)


def release_start_up_pages() -> None:
    """Unmap the clean pages of LLVM's library and of the models: 90 MB that only loading reads. Any that is
    needed again comes back from its file."""
    advise = ctypes.CDLL(None).madvise
    for region in psutil.Process().memory_maps(grouped=False):
        is_clean = "w" not in region.perms and not (region.anonymous or region.swap)
        if is_clean and region.path.endswith(("libllvmlite.so", ".tflite")):
            start, end = (int(address, 16) for address in region.addr.split("-"))
            advise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)


@dataclass(frozen=True, slots=True)
class Budget:
    limit_mb: int
    profile: Profile

    def cache_mb(self, faces: int) -> float:
        """What is left for caches with this many faces enrolled. Raises if they do not fit at all."""
        runtime_mb = _RUNTIME_MB + _LEARNED_MB * any(isinstance(c.feature, Learned) for c in self.profile.channels)
        face_bytes = _COPIES * 4 * sum(channel.dim for channel in self.profile.channels) + _BOOKKEEPING_BYTES
        gallery_mb = faces * face_bytes / 2**20
        spare_mb = self.limit_mb - runtime_mb - gallery_mb
        if spare_mb < 0:
            raise LassogateError(
                f"memory.limit_mb is {self.limit_mb}, but the daemon needs {runtime_mb} MB, and "
                f"{gallery_mb:.1f} MB more for {faces} faces; raise the limit, or enrol fewer"
            )
        return min(spare_mb / 2, _MOST_CACHE_MB)
