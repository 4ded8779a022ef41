import struct

import av
import numpy as np
import pytest

from seas_mm import InputError
from seas_mm.footage.video import Video, parse_aspect
from tests.footage.videos import write_video

COLOURS = np.array([[[190, 40, 40], [40, 170, 60]], [[40, 60, 190], [120, 120, 120]]])
RGB = COLOURS.repeat(24, 0).repeat(32, 1).astype(np.uint8)
BT709_TO_BT2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
LUMA = {1: (0.2126, 0.0722), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}  # red and blue, by matrix


def shown(path, **options):
    return Video(path, **options).at(0)[:, :, ::-1].astype(int)


def quarters(image):
    height, width = image.shape[:2]
    return image[height // 4 :: height // 2, width // 4 :: width // 2]


def write_signal(path, signal, matrix, full=False, depth=8, **tags):
    """Store 2x2 R'G'B' values from 0 to 1, without FFmpeg's own conversion."""
    red, blue = LUMA.get(matrix, LUMA[6])
    luma = signal @ [red, 1 - red - blue, blue]
    chroma = (signal[..., 2] - luma) / (2 - 2 * blue), (signal[..., 0] - luma) / (2 - 2 * red)
    planes = [255 * luma if full else 16 + 219 * luma]
    planes += [128 + (255 if full else 224) * part for part in chroma]
    layout = "yuv420p" if depth == 8 else "yuv420p10le"
    frame = av.VideoFrame(128, 64, layout)
    for plane, values in zip(frame.planes, planes, strict=True):
        values = np.rint(values * 2 ** (depth - 8)).astype(np.uint8 if depth == 8 else np.uint16)
        plane.update(values.repeat(plane.height // 2, 0).repeat(plane.width // 2, 1))
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 5, {"qp": "1"}, width=128, height=64)
        stream.pix_fmt = layout
        for name, value in (tags | {"colorspace": matrix, "color_range": 1 + full}).items():
            setattr(frame, name, value)
            setattr(stream.codec_context, name, value)
        container.mux(stream.encode(frame) + stream.encode())
    return path


def as_hlg(nits):
    screen = nits / 1000
    scene = screen * (screen @ [0.2627, 0.6780, 0.0593])[..., None] ** (1 / 1.2 - 1)
    bright = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


def as_pq(nits):
    power = (nits / 10_000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        ((1, 0, 0, 1), COLOURS),
        ((-1, 0, 0, 1), np.fliplr(COLOURS)),
        ((1, 0, 0, -1), np.flipud(COLOURS)),
        ((-1, 0, 0, -1), np.rot90(COLOURS, 2)),
        ((0, 1, -1, 0), np.rot90(COLOURS, -1)),
        ((0, -1, 1, 0), np.rot90(COLOURS)),
        ((0, 1, 1, 0), COLOURS.swapaxes(0, 1)),
        ((0, -1, -1, 0), np.rot90(COLOURS, 2).swapaxes(0, 1)),
    ],
)
def test_every_display_matrix_is_applied(matrix, expected, tmp_path):
    path = write_video(tmp_path / "a.mp4", [np.ascontiguousarray(RGB[:, :, ::-1])] * 2)
    data = bytearray(path.read_bytes())
    struct.pack_into(">2i4x2i", data, data.rindex(b"tkhd") + 44, *(n << 16 for n in matrix))
    path.write_bytes(data)
    assert shown(path).shape[:2] == ((48, 64) if matrix[0] else (64, 48))
    assert np.abs(quarters(shown(path)) - expected).max() < 8


@pytest.mark.parametrize("depth", [8, 10])
@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("matrix", [1, 6, 9, 8])  # FFmpeg cannot convert the last
def test_colour_matrices_and_ranges_are_heeded(matrix, full, depth, tmp_path):
    path = write_signal(tmp_path / "a.mp4", COLOURS / 255, matrix, full, depth)
    assert np.abs(quarters(shown(path)) - COLOURS).max() <= 4


@pytest.mark.parametrize(
    ("transfer", "encode"), [(18, as_hlg), (16, as_pq), (14, lambda n: (n / 203) ** (1 / 2.4))]
)
def test_wide_colours_and_hdr_match_an_sdr_camera(transfer, encode, tmp_path):
    signal = encode(203 * (COLOURS / 255) ** 2.4 @ np.transpose(BT709_TO_BT2020))
    tags = {"color_trc": transfer, "color_primaries": 9}
    path = write_signal(tmp_path / "a.mp4", signal, 9, depth=10, **tags)
    assert np.abs(quarters(shown(path)) - COLOURS).max() <= 6


@pytest.mark.parametrize(("transfer", "encode"), [(18, as_hlg), (16, as_pq)])
def test_highlights_stay_apart(transfer, encode, tmp_path):
    signal = encode(np.array([[100, 203], [400, 1000]])[..., None] * np.ones(3))
    path = write_signal(tmp_path / "a.mp4", signal, 9, depth=10, color_trc=transfer)
    greys = quarters(shown(path))[..., 1].ravel()
    assert greys[1] > 235 and (np.diff(greys) > 0).all()


def test_a_stated_shape_overrides_the_files(tmp_path):
    def squeezed(container, stream):
        stream.codec_context.sample_aspect_ratio = 3

    path = write_video(tmp_path / "a.mp4", [RGB] * 2, prepare=squeezed)
    assert shown(path).shape == (48, 192, 3) and shown(path, aspect=2).shape == (48, 96, 3)


def test_shapes_are_read_as_people_write_them():
    for value in ("16:9", "16/9", " 16 X 9", "1920x1080", 1.78, "1.78:1"):
        assert parse_aspect(value) == pytest.approx(16 / 9, abs=0.01)
    for value in ("", "wide", "16:0", "-16:-9", "1:2:3", 0, 169, "nan", "inf:inf"):
        with pytest.raises(InputError, match="no shape"):
            parse_aspect(value)
