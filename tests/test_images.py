import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFile, ImageOps, features

from seas_mm import InputError
from seas_mm.images import read_image, upright_size
from tests.footage.videos import SAMPLES

RGB = np.kron([[[200, 30, 30], [30, 200, 30], [30, 30, 200]]], np.ones((32, 16, 1))).astype(
    np.uint8
)
PICTURE = Image.fromarray(RGB)
GREY = np.asarray(PICTURE.convert("L"))
_COLOURS = np.array([[[200, 30, 30], [30, 200, 30]], [[30, 30, 200], [230, 230, 230]]], np.uint8)
QUARTERS = Image.fromarray(_COLOURS.repeat(50, 0).repeat(75, 1))


@pytest.mark.parametrize(
    ("name", "picture", "expected"),
    [
        ("UPPER.JPG", PICTURE, RGB),
        ("cmyk.jpg", PICTURE.convert("CMYK"), RGB),
        ('it\'s "alpha".png', PICTURE.convert("RGBA"), RGB),
        ("палитра 色.png", PICTURE.quantize(4), RGB),
        ("lossy.webp", PICTURE, RGB),
        ("grey.png", PICTURE.convert("L"), np.dstack([GREY] * 3)),
        ("deep.png", Image.fromarray(GREY.astype(np.uint16) * 257), np.dstack([GREY] * 3)),
    ],
)
def test_every_kind_of_picture_reads_as_bgr(name, picture, expected, tmp_path):
    picture.save(tmp_path / name)
    assert np.median(np.abs(read_image(tmp_path / name).astype(int) - expected[:, :, ::-1])) <= 2


def exif_with(*entries):
    """Return EXIF data of (tag, type, count, value) entries."""
    table = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + table + bytes(4)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.jpg", "RGB", {}),
        ("a.png", "RGB", {}),
        ("a.webp", "RGB", {}),
        ("a.tif", "RGB", {}),
        ("a.tif", "L", {}),
        ("a.tif", "RGB", {"compression": "tiff_lzw"}),
        *([("a.avif", "RGB", {})] if "avif" in features.get_supported_modules() else []),
    ],
)
def test_a_picture_is_turned_once(name, mode, options, orientation, tmp_path):
    stored = QUARTERS.convert(mode)
    stored.getexif()[274] = orientation
    expected = ImageOps.exif_transpose(stored).convert("RGB")
    stored.save(tmp_path / name, exif=stored.getexif(), **options)
    assert upright_size(tmp_path / name) == expected.size
    assert np.abs(read_image(tmp_path / name)[:, :, ::-1] - np.array(expected, int)).mean() < 6


def test_a_png_may_have_its_exif_last(tmp_path):
    PICTURE.save(path := tmp_path / "a.png")
    data, body = path.read_bytes(), b"eXIf" + exif_with((274, 3, 1, b"\6"))[6:]
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    path.write_bytes(data[:-12] + chunk + data[-12:])
    assert upright_size(path) == read_image(path).shape[1::-1] == PICTURE.size[::-1]


def test_a_phones_tiled_heic_is_turned_once():
    path = SAMPLES / "tiled_and_turned.heic"
    expected = np.rot90(np.array(QUARTERS, int), -1)
    assert upright_size(path) == (100, 150)
    assert np.abs(read_image(path)[:, :, ::-1] - expected).mean() < 6


@given(st.integers(0, 1300), st.binary(max_size=4), st.booleans())
def test_a_damaged_heic_is_read_or_named(tmp_path_factory, place, junk, cut):
    data = (SAMPLES / "tiled_and_turned.heic").read_bytes()
    path = tmp_path_factory.mktemp("heic") / "a.heic"
    path.write_bytes(data[:place] + junk + (b"" if cut else data[place + len(junk) :]))
    try:
        assert read_image(path).shape[1::-1] == upright_size(path)
    except InputError as error:
        assert str(error).startswith(f"{path}: ")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
@pytest.mark.parametrize(
    ("exif", "turned"),
    [
        (exif_with((274, 3, 1, b"\6"), (282, 2, 3, b"72")), True),
        (exif_with((274, 3, 1, b"\6"), (282, 2, 2, b"7"), (296, 3, 1, b"\2")), True),
        (exif_with((274, 3, 1, b"\6"), (34665, 2, 3, b"no")), True),
        (exif_with((271, 2, 99, b"\xff\xff"), (274, 3, 1, b"\6")), True),
        (exif_with((274, 2, 2, b"6")), True),
        (exif_with((274, 1, 1, b"\6")), True),
        (exif_with((274, 3, 2, b"\6")), True),
        (exif_with((274, 3, 1, b"\x63")), False),
        (b"Exif\0\0no TIFF header", False),
    ],
)
def test_broken_exif_reads_upright(name, exif, turned, tmp_path):
    PICTURE.save(path := tmp_path / name, exif=exif)
    expected = PICTURE.size[::-1] if turned else PICTURE.size
    assert upright_size(path) == read_image(path).shape[1::-1] == expected


@pytest.mark.parametrize(
    ("error", "cause"), [(MemoryError(), "memory"), (struct.error("unpack"), "unpack")]
)
def test_any_failure_of_a_decoder_names_the_file(error, cause, tmp_path, monkeypatch):
    def fail(picture):
        raise error

    PICTURE.save(tmp_path / "a.jpg")
    monkeypatch.setattr(ImageFile.ImageFile, "load_prepare", fail)
    with pytest.raises(InputError, match=f"a.jpg: .*{cause}"):
        read_image(tmp_path / "a.jpg")


def test_broken_and_absurd_pictures_are_named(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (99, 99), np.uint8)).save(
        tmp_path / "cut.jpg"
    )
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:2000])
    (tmp_path / "huge.pgm").write_bytes(b"P5 13000 13000 255 ")
    for name, cause in {"cut.jpg": "truncated", "huge.pgm": "limit", "gone.png": "No such"}.items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            read_image(tmp_path / name)
