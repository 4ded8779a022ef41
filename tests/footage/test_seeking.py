import io
from pathlib import Path

import numpy as np
import pytest

from seas_mm import InputError
from seas_mm.footage.video import Video
from tests.footage.videos import SAMPLES, checksums, remux, textured, write_video

OPEN_GOP = {"x264-params": "open-gop=1:b-adapt=0"}
REFRESHED = {"x264-params": "intra-refresh=1"}


def check_every_start(video):
    whole = checksums(video)
    pictures = [video.pixels(frame) for _, frame in video.frames()]
    places = {*np.random.default_rng(0).integers(len(whole), size=5), 29, 30, len(whole) - 1}
    for place in places:
        time = whole[place][0]
        assert checksums(video, time) == whole[place:]
        for offset in (-0.04, 0, 0.04):
            assert np.array_equal(video.at(time + offset), pictures[place])
    assert checksums(video, whole[-1][0] + 50) == []
    with pytest.raises(InputError, match="ends before"):
        video.at(whole[-1][0] + 50)


@pytest.mark.parametrize(
    ("name", "codec", "settings"),
    [
        *((f"a.{kind}", "libx264", {}) for kind in ("mp4", "mkv", "ts", "avi", "flv", "mpg")),
        *((f"a.{kind}", "libx264", OPEN_GOP) for kind in ("mp4", "mkv", "ts", "avi")),
        ("a.mp4", "libx264", REFRESHED),
        ("a.mp4", "libx265", {"x265-params": "log-level=0", "preset": "ultrafast"}),
        ("a.avi", "mpeg4", {"bf": "2"}),
        ("a.wmv", "wmv2", {}),
    ],
)
def test_seeking_gives_the_frames_of_reading_through(name, codec, settings, tmp_path):
    def prepare(container, stream):
        stream.codec_context.options = {"g": "10"} | settings

    frames = textured(75, (48, 64))
    check_every_start(Video(write_video(tmp_path / name, frames, codec=codec, prepare=prepare)))


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
def test_seeking_knows_of_a_clock_that_was_set_back(name, tmp_path):
    clips = [write_video(tmp_path / f"{n}.mp4", textured(n, (48, 64))) for n in (40, 70)]
    parts = [remux(clip, tmp_path / name).read_bytes() for clip in clips]
    (tmp_path / name).write_bytes(b"".join(parts))
    check_every_start(Video(tmp_path / name))


@pytest.mark.parametrize("name", ["program_stream.mpg", "recorder.dav", "sound_late.mkv"])
def test_seeking_in_recorders_files(name):
    check_every_start(Video(SAMPLES / name))


def test_an_overwritten_stream_is_not_sought_by_its_old_places(tmp_path):
    checksums(Video(write_video(tmp_path / "a.ts", textured(75))))
    video = Video(write_video(tmp_path / "a.ts", textured(90)[::-1]))
    assert checksums(video, 14) == checksums(video)[70:]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
def test_a_late_frame_costs_a_small_part_of_the_file(name, tmp_path, monkeypatch):
    class Counting(io.FileIO):
        def read(self, size):
            sizes.append(len(data := super().read(size)))
            return data

    clip = write_video(tmp_path / "clip.ts", textured(20))
    video, sizes = Video(remux(clip, tmp_path / name, repeats=100)), []
    video.at(395)  # a stream has no index, so its places are learnt in passing
    monkeypatch.setattr(Path, "open", lambda path, *_, **__: Counting(path))
    video.at(390)
    assert 0 < sum(sizes) < video.path.stat().st_size / 4
