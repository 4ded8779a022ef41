"""Read pictures as people save them: upright, 8-bit, BGR."""

import base64
import io
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import TiffImageFile

from seas_mm import heif
from seas_mm.boxes import cut_out
from seas_mm.errors import InputError

ImageLike = str | Path | np.ndarray
MAX_PIXELS = 150_000_000
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_QUARTER_TURNS = (5, 6, 7, 8)
_TURNED_BY_DECODER = ("TIFF", "HEIF")
# The orientation's entry in an EXIF directory, in either byte order.
_ORIENTATION_ENTRY = re.compile(rb"\x12\x01\x03\0\x01\0\0\0(.)\0|\x01\x12\0\x03\0\0\0\x01\0(.)")
_EXIF_MARK = b"Exif\0\0"
_FIRST_DIRECTORY = 512  # bytes of EXIF data
_PNG_TAGS = re.compile(rb"eXIf|Raw profile type exif|XML:com\.adobe\.xmp")
_MAX_EXIF = 2**16  # bytes

heif.register()


@contextmanager
def opened(path: str | Path) -> Iterator[Image.Image]:
    """Open a picture without decoding it. Any fault inside the block names the file."""
    try:
        # Given a path, Pillow maps a plain TIFF into memory, and garbles it if it is turned.
        with Path(path).open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")
            with _open(file) as picture:
                check_size(*picture.size, path)
                yield picture
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: over the limit of {MAX_PIXELS:,} pixels") from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"{path}: not a picture in a known format") from error
    except MemoryError as error:
        raise InputError(f"{path}: too large for this machine's memory") from error
    except Exception as error:  # decoders raise every kind on a damaged file
        cause = getattr(error, "strerror", None) or " ".join(str(error).split()) or repr(error)
        raise InputError(f"{path}: cannot be read ({cause})") from error


def _open(file: BinaryIO) -> Image.Image:
    try:
        return Image.open(file)
    except Image.UnidentifiedImageError:
        file.seek(0)
        if not (head := file.read(_MAX_EXIF)).startswith(b"\xff\xd8") or _EXIF_MARK not in head:
            raise
    # Pillow disowns a JPEG whose EXIF resolution is mistyped, so it gets to see that data later.
    data = head + file.read()
    picture = Image.open(io.BytesIO(data.replace(_EXIF_MARK, _EXIF_MARK.lower(), 1)))
    picture.info["exif"] = data[data.index(_EXIF_MARK) :][:_MAX_EXIF]
    return picture


def exif_tags(picture: Image.Image) -> dict[int, object]:
    """Return as much of the main and the camera's EXIF directory as can be read."""
    tags: dict[int, object] = {}
    with suppress(Exception):
        # Pillow decodes a whole PNG to look for tags after it, which it hardly ever has.
        plain_png = picture.format == "PNG" and not _ends_in_tags(picture)
        exif = Image.Image.getexif(picture) if plain_png else picture.getexif()
        for tag in list(exif):
            with suppress(Exception):
                tags[tag] = exif[tag]
        tags.update(exif.get_ifd(ExifTags.IFD.Exif))
    return tags


def _ends_in_tags(png: Any) -> bool:
    png.fp.seek(max(png.fp.seek(0, os.SEEK_END) - 2 * _MAX_EXIF, 0))
    return bool(_PNG_TAGS.search(png.fp.read()))


def _orientation(picture: Image.Image) -> int:
    """Return the EXIF orientation, whichever type it was written as."""
    value = exif_tags(picture).get(ExifTags.Base.Orientation)
    if value is None and isinstance(data := picture.info.get("exif"), bytes):
        # Pillow gives up on a directory at its first broken entry.
        entry = _ORIENTATION_ENTRY.search(data[:_FIRST_DIRECTORY])
        value = entry and (entry[1] or entry[2])
    if isinstance(value, bytes | tuple):
        value = next(filter(None, value), None)
    return next((turn for turn in _TURNS if value in (turn, str(turn))), 1)


def check_size(width: int, height: int, source: object) -> None:
    """Refuse an absurdly large picture or frame."""
    if width * height > MAX_PIXELS:
        raise InputError(f"{source}: {width}x{height} is over the limit of {MAX_PIXELS:,} pixels")


def read_image(path: str | Path) -> np.ndarray:
    """Return (H, W, 3) BGR uint8, turned as its EXIF says. Transparency shows white."""
    with opened(path) as file:
        turn = None if file.format in _TURNED_BY_DECODER else _TURNS.get(_orientation(file))
        file.load()
        picture = file if turn is None else file.transpose(turn)
        if picture.mode.startswith("I"):  # 16-bit grey, which convert() would clip
            picture = Image.fromarray((np.asarray(picture).clip(0, 65535) >> 8).astype(np.uint8))
        elif picture.has_transparency_data:
            white = Image.new("RGBA", picture.size, "white")
            picture = Image.alpha_composite(white, picture.convert("RGBA"))
        rgb = picture if picture.mode == "RGB" else picture.convert("RGB")  # which would copy it
        pixels = rgb.tobytes("raw", "BGR")
        return np.frombuffer(bytearray(pixels), np.uint8).reshape(picture.height, picture.width, 3)


def as_image(image: ImageLike) -> np.ndarray:
    """Read a path, or check an array."""
    if isinstance(image, str | Path):
        return read_image(image)
    if not isinstance(image, np.ndarray):
        raise InputError(f"an image must be a path or an array, not a {type(image).__name__}")
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        raise InputError(f"an image must be (H, W, 3) BGR uint8, not {image.shape} {image.dtype}")
    check_size(image.shape[1], image.shape[0], name_of(image))
    return image


def name_of(image: ImageLike) -> str:
    """Return what an error calls this image."""
    return "the picture" if isinstance(image, np.ndarray) else str(image)


def to_picture(image: np.ndarray) -> Image.Image:
    """Turn a BGR array into a Pillow image."""
    return Image.frombytes("RGB", image.shape[1::-1], image.tobytes(), "raw", "BGR")


def thumbnail(image: np.ndarray, box: np.ndarray, size: tuple[int, int] = (96, 192)) -> Image.Image:
    """Cut out a box, shrunk to fit ``size``."""
    picture = to_picture(cut_out(image, box))
    picture.thumbnail(size, Image.Resampling.BILINEAR)
    return picture


def as_jpeg(picture: Image.Image, longest: int | None = None, quality: int = 88) -> bytes:
    """Encode a picture, shrunk if a side is over ``longest``."""
    if longest and max(picture.size) > longest:
        picture = picture.copy()
        picture.thumbnail((longest, longest))
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=quality)
    return encoded.getvalue()


def data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def upright_size(path: str | Path) -> tuple[int, int]:
    """Return (width, height) from the header."""
    with opened(path) as picture:
        width, height = picture.size
        if isinstance(picture, TiffImageFile):  # only some versions of Pillow have turned its size
            names = ExifTags.Base
            width, height = picture.tag_v2[names.ImageWidth], picture.tag_v2[names.ImageLength]
        turned = picture.format != "HEIF" and _orientation(picture) in _QUARTER_TURNS
        return (height, width) if turned else (width, height)


def check_decodes(path: str | Path) -> None:
    """Refuse a missing, foreign or truncated picture."""
    with opened(path) as picture:
        picture.draft("L", (1, 1))  # a JPEG is read to its end, but at an eighth of its size
        picture.load()
