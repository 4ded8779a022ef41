from fractions import Fraction

import numpy as np
import pytest

from seas_mm import InputError
from seas_mm.footage.sampling import MAX_SKIP, sample
from seas_mm.footage.video import Video
from tests.fakes import A, street
from tests.footage.videos import textured, write_video

# Each frame's brightness tells its number.
NUMBERED = [np.full((48, 64, 3), 8 * number, np.uint8) for number in range(30)]
FORMATS = {
    "a.mp4": "libx264",
    "a.mkv": "libx264",
    "a.ts": "libx264",
    "b.avi": "libx264",
    "a.avi": "mpeg4",
    "a.flv": "libx264",
    "a.mov": "mjpeg",
    "a.wmv": "wmv2",
}


def read(video, start=0.0):
    return [
        (round(t, 3), round(video.pixels(frame).mean() / 8)) for t, frame in video.frames(start)
    ]


@pytest.mark.parametrize("name", FORMATS)
def test_frames_come_with_their_times_from_any_start(name, tmp_path):
    video = Video(write_video(tmp_path / name, NUMBERED, codec=FORMATS[name]))
    expected = [(number / 5, number) for number in range(30)]
    assert read(video) == expected
    assert read(video, 4.3) == expected[22:]
    assert round(video.at(2.55).mean() / 8) == 13


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_variable_frame_rates_keep_true_times(name, tmp_path):
    times = [0, 0.1, 0.15, 2.0, 2.04, 7.5]
    video = Video(write_video(tmp_path / name, NUMBERED[:6], times=times))
    assert read(video) == list(zip(times, range(6), strict=True))
    assert [frame.time for frame in sample(video, 1, 0, False)] == pytest.approx([0, 2.0, 7.5])


def test_a_clock_that_starts_again_loses_no_frames(tmp_path):
    part = write_video(tmp_path / "a.ts", NUMBERED).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part * 2)
    assert read(Video(tmp_path / "joined.ts")) == [(n / 5, n % 30) for n in range(60)]


@pytest.mark.parametrize(("name", "codec"), [("a.h264", "libx264"), ("a.mjpeg", "mjpeg")])
def test_a_bare_stream_needs_a_stated_rate(name, codec, tmp_path):
    path = write_video(tmp_path / name, NUMBERED, codec=codec)
    with pytest.raises(InputError, match="--stream-fps"):
        Video(path)
    assert read(Video(path, 2), 3) == [(number / 2, number) for number in range(6, 30)]


def test_rotation_and_pixel_aspect_are_applied(tmp_path):
    def turned_and_squeezed(container, stream):
        stream.set_display_rotation(90)
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    upright = street((A, 30))
    stored = np.ascontiguousarray(np.rot90(upright, -1)[:, ::2])
    shown = Video(write_video(tmp_path / "a.mp4", [stored] * 3, prepare=turned_and_squeezed)).at(0)
    assert shown.shape == upright.shape and np.abs(shown.astype(int) - upright).mean() < 6


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_video_that_ends_early_says_so_after_its_frames(name, tmp_path):
    options = {"movflags": "faststart"} if name == "a.mp4" else None
    path = write_video(tmp_path / name, textured(40), codec=FORMATS[name], options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames = []
    with pytest.raises(InputError, match=rf"{name}: ends early, at \d\.\d of 8\.0 s"):
        frames.extend(sample(Video(path), 1, 0, True))
    assert len(frames) >= 3


def test_a_playlist_under_a_videos_name_is_refused(tmp_path):
    (tmp_path / "list.mp4").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nmissing.ts\n")
    with pytest.raises(InputError, match="not a readable video"):
        Video(tmp_path / "list.mp4")


def test_noise_is_skipped_but_a_small_newcomer_is_not(tmp_path):
    stream = np.random.default_rng(0)
    frames = [(120 + stream.normal(0, 3, (360, 640, 3))).astype(np.uint8) for _ in range(8)]
    for frame in frames[5:]:
        frame[200:216, 300:306] = 90
    kept = list(sample(Video(write_video(tmp_path / "a.mp4", frames, fps=1)), 1, 0, True))
    assert [(frame.time, frame.until, frame.skipped) for frame in kept] == [(0, 4, 4), (5, 7, 2)]


def test_a_still_scene_is_looked_at_now_and_then(tmp_path):
    video = Video(write_video(tmp_path / "a.mp4", NUMBERED[:1] * 70, fps=1))
    assert [frame.time for frame in sample(video, 1, 0, True)] == [0, MAX_SKIP, 2 * MAX_SKIP]


def test_an_avi_keeps_a_pause_after_its_first_frame(tmp_path):
    # Stored indexes refer to these times, though a segment's padding looks the same.
    times = [0, 10.2, 10.4, 10.6]
    video = Video(write_video(tmp_path / "a.avi", textured(4), times=times, codec="mjpeg"))
    assert [time for time, _ in video.frames()] == pytest.approx(times)
