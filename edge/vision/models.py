"""Which model files there are, where they are kept, and whether they are sound."""

import hashlib
import mmap
import os
from pathlib import Path

import platformdirs

from edge.errors import LassogateError

NEAR_DETECTOR = "face_detection_short_range.tflite"
FAR_DETECTOR = "face_detection_full_range_sparse.tflite"
MESH = "face_landmark.tflite"
SFACE = "face_recognition_sface_2021dec.tflite"
SPOOF_NEAR = "2.7_80x80_MiniFASNetV2.tflite"
SPOOF_WIDE = "4_0_0_80x80_MiniFASNetV1SE.tflite"

LANDMARK_MODELS = (NEAR_DETECTOR, FAR_DETECTOR, MESH)
SPOOF_MODELS = (SPOOF_NEAR, SPOOF_WIDE)
# These are converted on this machine. Their bytes depend on library versions, so each ends in its own digest.
ORIGINALS = {
    SFACE: "face_recognition_sface_2021dec.onnx",
    SPOOF_NEAR: "2.7_80x80_MiniFASNetV2.pth",
    SPOOF_WIDE: "4_0_0_80x80_MiniFASNetV1SE.pth",
}
SHA256 = {
    NEAR_DETECTOR: "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
    FAR_DETECTOR: "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1",
    MESH: "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
    ORIGINALS[SFACE]: "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
    ORIGINALS[SPOOF_NEAR]: "a5eb02e1843f19b5386b953cc4c9f011c3f985d0ee2bb9819eea9a142099bec0",
    ORIGINALS[SPOOF_WIDE]: "84ee1d37d96894d5e82de5a57df044ef80a58be2b218b5ed7cdfd875ec2f5990",
}
_DIGEST_BYTES = 32


class ModelError(LassogateError):
    pass


def folder() -> Path:
    return Path(os.environ.get("LASSOGATE_MODELS") or platformdirs.user_cache_path("lassogate") / "models")


def sealed(content: bytes) -> bytes:
    return content + hashlib.sha256(content).digest()


def is_sound(name: str, content: bytes | mmap.mmap) -> bool:
    with memoryview(content) as view:
        if name in ORIGINALS:
            return hashlib.sha256(view[:-_DIGEST_BYTES]).digest() == view[-_DIGEST_BYTES:]
        return hashlib.sha256(view).hexdigest() == SHA256[name]


def is_ready(name: str) -> bool:
    path = folder() / name
    if not path.is_file() or path.stat().st_size == 0:
        return False
    # Mapped, not read: the allocator would keep a buffer of this size for good.
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return is_sound(name, content)


def checked_path(name: str) -> Path:
    path = folder() / name
    if not is_ready(name):
        fault = "corrupt (its SHA-256 is wrong)" if path.exists() else "missing"
        raise ModelError(f"the model {path} is {fault}; run `lassogate models fetch`")
    return path
