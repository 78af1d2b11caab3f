"""Listing folders of photos and clips."""

from pathlib import Path

from natsort import natsorted

from edge.errors import LassogateError

_CLUTTER = frozenset({"thumbs.db", "desktop.ini", "__macosx", "@eadir"})
PHOTO_SUFFIXES = frozenset(
    {
        ".jpg",
        ".jpeg",
        ".jfif",
        ".png",
        ".webp",
        ".avif",
        ".heic",
        ".heif",
        ".tif",
        ".tiff",
        ".bmp",
        ".pgm",
        ".ppm",
    }
)
CLIP_SUFFIXES = frozenset(
    {
        ".mp4",
        ".m4v",
        ".mov",
        ".mkv",
        ".webm",
        ".avi",
        ".mpg",
        ".mpeg",
        ".ts",
        ".mts",
        ".3gp",
        ".wmv",
        ".h264",
        ".gif",
    }
)


def entries(folder: Path) -> list[Path]:
    """In natural order (2 before 10), without what file managers and archivers leave behind."""
    try:
        found = [path for path in folder.iterdir() if path.name[0] != "." and path.name.lower() not in _CLUTTER]
    except OSError as error:
        raise LassogateError(f"cannot read the folder {folder}: {error.strerror}") from error
    return natsorted(found, key=lambda path: path.name)


def files_below(folder: Path) -> list[Path]:
    """Links to folders are not followed, since they can form a loop."""
    return [
        file
        for entry in entries(folder)
        for file in (files_below(entry) if entry.is_dir() and not entry.is_symlink() else [entry])
    ]


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES


def is_clip(path: Path) -> bool:
    return path.suffix.lower() in CLIP_SUFFIXES
