"""Videos that are sampled at their key frames alone, here ten seconds apart."""

import av
import pytest

from seas_mm import PersonIndex
from seas_mm.footage.key_gap import key_gap_of
from tests.fakes import A, FakeEmbedder, street
from tests.indexes import contents_of, rows_of, sightings


def write(path, seconds, keys):
    path.parent.mkdir(exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 1, options={"g": "999", "sc_threshold": "0"})
        stream.height, stream.width = street().shape[:2]
        for number, second in enumerate(seconds):
            frame = av.VideoFrame.from_ndarray(street((A, 10 + 2 * second)), "bgr24")
            frame.pts, frame.pict_type = number, int(number in keys)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.fixture
def gate(tmp_path):
    """A walks through two files of 40 seconds."""
    for start in (0, 40):
        name = f"2026-03-01_14-00-{start:02}.mp4"
        write(tmp_path / "gate" / name, range(start, start + 40), range(0, 40, 10))
    return tmp_path / "gate"


def test_a_sighting_goes_on_from_key_frame_to_key_frame(checkpoint, gate, seas, tmp_path):
    command = "index", gate, "--checkpoint", checkpoint, "--index", tmp_path / "i"
    assert "from 8 frames" in seas(*command, "--keyframes").out
    (match,) = sightings(index := PersonIndex(tmp_path / "i"), A)
    assert match.span[1] - match.span[0] == 70
    assert [source["key_gap"] for source in index.info()["sources"]] == [10, 10]
    assert "--keyframes" not in seas(*command, "--keyframes").out
    assert "2 were indexed at another --fps or with --keyframes" in seas(*command).out


def test_an_interrupted_video_goes_on_as_it_began(gate, tmp_path):
    class Failing(FakeEmbedder):
        def prepare(self, pixels, name, calls=iter(range(99))):  # noqa: B008
            if next(calls) == 2:
                raise OSError(5, "Input/output error")
            return pixels

    whole, cut = (PersonIndex(tmp_path / name, FakeEmbedder()) for name in ("whole", "cut"))
    next(whole.watch(gate, keyframes=True))
    assert PersonIndex(tmp_path / "cut", Failing()).add(gate, keyframes=True).problems
    assert len(rows_of(cut)) == 6 and cut.add(gate).frames == 2
    assert contents_of(cut) == contents_of(whole)


@pytest.mark.parametrize(
    ("name", "keys", "gap"),
    [
        ("cuts.mp4", [0, 1, 2, 8, 14, 20, 26, 32], 6),
        ("pause.mkv", [0, 2, 4, 6, 8, 38], 2),
        ("bare.h264", range(0, 40, 8), 8),
        ("one.avi", [0], 39),
    ],
)
def test_the_usual_gap_is_found(name, keys, gap, tmp_path):
    path = write(tmp_path / name, range(40), keys)
    assert key_gap_of(path, 1 if name == "bare.h264" else None) == gap
