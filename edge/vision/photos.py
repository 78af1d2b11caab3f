"""Reading photos as phones and scanners save them."""

import threading
import warnings
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps
import pillow_heif

from edge.errors import UnusableFileError
from edge.vision.face import Image

MAX_MEGAPIXELS = 120
_WORKING_SIDE = 1600  # larger photos are shrunk by a whole factor, to no less than this
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")  # none runs another program
_LARGE_PIXELS = 4 * 10**6
_one_large_at_a_time = threading.Lock()  # decoding one can take hundreds of megabytes

pillow_heif.register_heif_opener(thumbnails=False)
# Pillow warns of sizes below our limit, and of odd metadata. Neither is of use to the user.
warnings.filterwarnings("ignore", module=r"PIL\.")


@dataclass(frozen=True, slots=True)
class Photo:
    image: Image  # upright
    scale: float  # pixels of the file to each pixel of `image`


def read_photo(path: Path) -> Photo:
    too_large = UnusableFileError(f"the image has more than {MAX_MEGAPIXELS} megapixels")
    try:
        with PIL.Image.open(path, formats=_FORMATS) as opened:
            if opened.width * opened.height > MAX_MEGAPIXELS * 10**6:
                raise too_large
            full_side = max(opened.size)
            shrink = max(full_side // _WORKING_SIDE, 1)
            opened.draft(None, (max(opened.width // shrink, 1), max(opened.height // shrink, 1)))
            with _one_large_at_a_time if opened.width * opened.height > _LARGE_PIXELS else nullcontext():
                PIL.ImageOps.exif_transpose(opened, in_place=True)
                picture = _as_rgb(opened)
                picture = picture.reduce(max(max(picture.size) // _WORKING_SIDE, 1))
                opened.close()
            return Photo(np.asarray(picture), full_side / max(picture.size))
    except PIL.Image.DecompressionBombError as error:
        raise too_large from error
    except PIL.UnidentifiedImageError as error:
        raise UnusableFileError("not an image in a known format") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise UnusableFileError(f"cannot read the image: {cause}") from error


def _as_rgb(picture: PIL.Image.Image) -> PIL.Image.Image:
    if picture.mode.startswith("I"):  # 16-bit grey, which `convert` would clip instead of scaling
        picture = PIL.Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    return picture if picture.mode == "RGB" else picture.convert("RGB")
