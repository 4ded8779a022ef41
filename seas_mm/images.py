"""Read pictures as people save them: upright, 8-bit, BGR."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from seas_mm.errors import InputError

ImageLike = str | Path | np.ndarray
MAX_PIXELS = 150_000_000
_QUARTER_TURNS = (5, 6, 7, 8)


@contextmanager
def opened(path: str | Path) -> Iterator[Image.Image]:
    """Open a picture without decoding it. Any fault inside the block names the file."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            picture = Image.open(path)
        with picture:
            check_size(*picture.size, path)
            yield picture
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: over the limit of {MAX_PIXELS:,} pixels") from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"{path}: not a picture in a known format") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({cause})") from error


def exif_tags(picture: Image.Image) -> dict[int, object]:
    """Return as much of the main and the camera's EXIF directory as can be read."""
    tags: dict[int, object] = {}
    with suppress(Exception):
        exif = picture.getexif()
        tags.update(exif)
        tags.update(exif.get_ifd(ExifTags.IFD.Exif))
    return tags


def check_size(width: int, height: int, source: object) -> None:
    """Refuse an absurdly large picture or frame."""
    if width * height > MAX_PIXELS:
        raise InputError(f"{source}: {width}x{height} is over the limit of {MAX_PIXELS:,} pixels")


def read_image(path: str | Path) -> np.ndarray:
    """Return (H, W, 3) BGR uint8, turned as its EXIF says. Transparency shows white."""
    with opened(path) as file:
        picture = ImageOps.exif_transpose(file)
        if picture.mode.startswith("I"):  # 16-bit grey, which convert() would clip
            picture = Image.fromarray((np.asarray(picture).clip(0, 65535) >> 8).astype(np.uint8))
        elif picture.has_transparency_data:
            white = Image.new("RGBA", picture.size, "white")
            picture = Image.alpha_composite(white, picture.convert("RGBA"))
        pixels = picture.convert("RGB").tobytes("raw", "BGR")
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
    return Image.fromarray(np.ascontiguousarray(image[:, :, ::-1]))


def thumbnail(image: np.ndarray, box: np.ndarray, size: tuple[int, int] = (96, 192)) -> Image.Image:
    """Cut out a box, shrunk to fit ``size``."""
    left, top = np.clip(box[:2], 0, np.subtract(image.shape[1::-1], 1)).astype(int)
    right, bottom = np.maximum(np.ceil(box[2:]).astype(int), (left + 1, top + 1))
    picture = to_picture(image[top:bottom, left:right])
    picture.thumbnail(size, Image.Resampling.BILINEAR)
    return picture


def upright_size(path: str | Path) -> tuple[int, int]:
    """Return (width, height) from the header."""
    with opened(path) as picture:
        # A PNG would be decoded whole to look for EXIF data that it hardly ever has.
        tags = picture.getexif() if "exif" in picture.info or picture.format != "PNG" else {}
        turned = tags.get(ExifTags.Base.Orientation) in _QUARTER_TURNS
        return (picture.height, picture.width) if turned else picture.size


def check_decodes(path: str | Path) -> None:
    """Refuse a missing, foreign or truncated picture."""
    with opened(path) as picture:
        picture.draft("L", (1, 1))  # a JPEG is read to its end, but at an eighth of its size
        picture.load()
