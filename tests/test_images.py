import numpy as np
import pytest
from PIL import Image

from seas_mm import InputError
from seas_mm.images import read_image, upright_size

RGB = np.kron([[[200, 30, 30], [30, 200, 30], [30, 30, 200]]], np.ones((32, 16, 1))).astype(
    np.uint8
)
PICTURE = Image.fromarray(RGB)
GREY = np.asarray(PICTURE.convert("L"))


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


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(RGB)).save(tmp_path / "turned.png", exif=exif)
    assert np.array_equal(read_image(tmp_path / "turned.png"), RGB[:, :, ::-1])
    assert upright_size(tmp_path / "turned.png") == PICTURE.size


def test_broken_and_absurd_pictures_are_named(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (99, 99), np.uint8)).save(
        tmp_path / "cut.jpg"
    )
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:2000])
    (tmp_path / "huge.pgm").write_bytes(b"P5 13000 13000 255 ")
    for name, cause in {"cut.jpg": "truncated", "huge.pgm": "limit", "gone.png": "No such"}.items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            read_image(tmp_path / name)
