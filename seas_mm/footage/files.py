"""Find footage on disk."""

import os
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path

from PIL import ExifTags

from seas_mm.errors import InputError
from seas_mm.images import opened

IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif"),
    *(".ppm", ".pgm", ".avif", ".heic", ".heif"),
}
VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".ogv", ".3gp"),
    *(".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts", ".mxf", ".dav", ".y4m"),
    *(".h264", ".264", ".h265", ".265", ".hevc", ".mjpg", ".mjpeg"),
}


def is_video(path: Path) -> bool:
    """Go by the extension; a file named without a known one is a video unless it is a picture."""
    if path.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
        return path.suffix.lower() in VIDEO_SUFFIXES
    try:
        with opened(path):
            return False
    except InputError:
        return True


def find_footage(
    paths: Iterable[str | Path], complain: Callable[[str], None]
) -> tuple[list[Path], int]:
    """Return the footage at or under ``paths``, and how many other files lie there."""
    found: dict[Path, None] = {}
    others = 0
    for path in (Path(path).expanduser().resolve() for path in paths):
        if path.is_file():
            found[path] = None
            continue
        visited = set()
        walk = os.walk(
            path, onerror=lambda e: complain(f"{e.filename}: {e.strerror}"), followlinks=True
        )
        for folder, children, names in walk:
            visited.add(Path(folder).resolve())
            children[:] = sorted(
                child
                for child in children
                if child[0] != "." and Path(folder, child).resolve() not in visited
            )
            for file in (Path(folder, name) for name in sorted(names) if name[0] != "."):
                if file.suffix.lower() not in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
                    others += 1
                elif file.is_file():
                    found[file] = None
                else:
                    complain(f"{file}: not a regular file, or a link to none")
    return list(found), others


def photo_date(path: Path) -> float | None:
    """Return when a picture was taken, by its EXIF data; without a zone there, in local time."""
    with opened(path) as picture:
        tags = picture.getexif().get_ifd(ExifTags.IFD.Exif) if "exif" in picture.info else {}
    moment = str(tags.get(ExifTags.Base.DateTimeOriginal, "")).strip("\0 ")
    zone = str(tags.get(ExifTags.Base.OffsetTimeOriginal, "")).strip("\0 :")
    try:
        return datetime.fromisoformat(moment.replace(":", "-", 2) + zone).timestamp()
    except (ValueError, OverflowError, OSError):
        return None
