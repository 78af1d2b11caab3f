"""The memory budget. Stock Pi OS ignores systemd's `MemoryMax`, so the program keeps to it by itself."""

import ctypes
import gc
import mmap
import os
from dataclasses import dataclass

import psutil

from edge.errors import LassogateError
from edge.recognition.profile import Profile
from edge.sparse.warm_up import warm_up

# The daemon with nobody enrolled, as `tools/benchmark` measures it, with room for 720p frames.
_RUNTIME_MB = 235  # and the recognition networks
_WORKER_MB = 80  # its own copy of each network, and a photo
_MOST_PEOPLE_WEIGHED = 100  # in every channel
# While the roster changes, a small gallery is in use as the new one is built from a third copy.
_COPIES = 4
_COMPACT_FACE_BYTES, _PERSON_BYTES = 30, 400


def resident_mb() -> float:
    return float(psutil.Process().memory_info().rss / 2**20)


def load_kernel_lightly() -> None:
    """Call once the models are loaded."""
    _release_start_up_pages()
    warm_up()
    _release_start_up_pages()


def _release_start_up_pages() -> None:
    """Unmap the clean pages of LLVM's library and of the models: 90 MB that only loading reads. Any that is
    needed again comes back from its file."""
    advise, was_collecting = ctypes.CDLL(None).madvise, gc.isenabled()
    gc.disable()  # collecting a discarded model would free its addresses for data, which this would then wipe
    try:
        for region in psutil.Process().memory_maps(grouped=False):
            is_clean = "w" not in region.perms and not (region.anonymous or region.swap)
            if is_clean and region.path.endswith(("libllvmlite.so", ".tflite")):
                start, end = (int(address, 16) for address in region.addr.split("-"))
                advise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
    finally:
        if was_collecting:
            gc.enable()


@dataclass(frozen=True, slots=True)
class Budget:
    """What a gallery costs, against the memory limit."""

    limit_mb: int
    profile: Profile

    def is_large(self, people: int) -> bool:
        """Whether a `LargeGallery` serves. It knows neither the sparse-error model nor relit copies."""
        return people > _MOST_PEOPLE_WEIGHED and all(channel.is_plain for channel in self.profile.channels)

    def check(self, faces: int, people: int) -> None:
        if self._spare_mb(faces, people) < 0:
            raise LassogateError(
                f"memory.limit_mb is {self.limit_mb}, but the daemon needs {self._runtime_mb} MB, and "
                f"{self._gallery_mb(faces, people):.1f} MB more for {faces} faces; raise the limit, or enrol fewer"
            )

    def needed_mb(self, faces: int, people: int) -> float:
        return self._runtime_mb + self._gallery_mb(faces, people)

    def workers(self, faces: int, people: int) -> int:
        """How many photos to work on at once."""
        return max(min(len(os.sched_getaffinity(0)), 1 + int(self._spare_mb(faces, people) // _WORKER_MB)), 1)

    @property
    def _runtime_mb(self) -> int:
        return _RUNTIME_MB + sum(network.memory_mb for network in self.profile.networks)

    def _gallery_mb(self, faces: int, people: int) -> float:
        if self.is_large(people):
            face_bytes = 2 * self.profile.main_channel.dim + _COMPACT_FACE_BYTES
        else:
            face_bytes = _COPIES * 4 * sum(channel.dim * channel.atoms_per_face for channel in self.profile.channels)
        # Enrolling at the camera holds each person's mean.
        return (faces * face_bytes + people * (4 * self.profile.main_channel.dim + _PERSON_BYTES)) / 2**20

    def _spare_mb(self, faces: int, people: int) -> float:
        return self.limit_mb - self.needed_mb(faces, people)
