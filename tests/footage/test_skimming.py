"""Sampling decodes little, and yields what decoding everything would."""

import zlib
from contextlib import suppress
from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seas_mm import InputError
from seas_mm.footage.choosing import Choice, next_sample, slot_of
from seas_mm.footage.sampling import sample
from seas_mm.footage.skimming import Skimming
from seas_mm.footage.video import Video
from tests.footage.videos import SAMPLES, checksums, packets_of, remux, textured, write_video

PLAIN = {"bf": "0"}
OPEN_GOP = {"x264-params": "open-gop=1:b-adapt=0"}
HEVC = {"x265-params": "log-level=0:b-adapt=0", "preset": "ultrafast"}
LAYERED = HEVC | {"x265-params": "log-level=0:b-adapt=0:temporal-layers=3"}
SKIMMED = [
    *((f"a.{kind}", "libx264", {}) for kind in ("mp4", "mkv", "ts", "flv")),
    *((f"a.{kind}", "libx264", OPEN_GOP) for kind in ("mp4", "ts")),
    ("a.avi", "libx264", PLAIN),
    ("a.mp4", "libx265", HEVC),
    ("a.mkv", "libx265", LAYERED),
    ("a.mkv", "mpeg4", {"bf": "2"}),
    ("a.ts", "mpeg2video", {"bf": "2"}),
    ("a.wmv", "wmv2", {}),
    ("a.mov", "mjpeg", {}),
]
DECODED_WHOLE = [
    ("a.avi", "libx264", {}),
    ("a.h264", "libx264", {}),
    ("a.mp4", "libx264", {"x264-params": "intra-refresh=1"}),
    ("a.mp4", "libx264", {"x264-params": "interlaced=1"}),
]


def recorded(path, group, codec="libx264", settings=PLAIN, count=75):
    """Write 10 frames a second, with a key frame in every ``group``."""

    def prepare(container, stream):
        stream.codec_context.options = {"g": str(group), "sc_threshold": "0"} | settings
        if codec.startswith("mpeg"):
            stream.codec_context.options["sc_threshold"] = "1000000000"

    write_video(path, textured(count, (48, 64)), 10, codec=codec, prepare=prepare)
    return Video(path, stream_fps=10)


def sampled(video, fps=1, start=0.0, keyframes=False, into=None):
    found = [] if into is None else into
    frames = sample(video, fps, start, False, keyframes)
    found.extend((frame.time, zlib.crc32(frame.pixels)) for frame in frames)
    return found


def chosen(times, keys, fps=1, start=0.0, keyframes=False, open_ended=False):
    frames = ((time, time in keys, None) for time in times)
    return [time for time, _ in Choice(fps, start, keyframes, open_ended).among(frames)]


@pytest.fixture
def work(monkeypatch):
    """The packets given to the decoder while skimming, and None for each pass over everything."""
    done, decode, frames = [], Skimming._decode, Video.frames

    def counted(self, packet):
        done.extend([(packet, self._context.skip_frame)] if packet else [])
        return decode(self, packet)

    monkeypatch.setattr(Skimming, "_decode", counted)
    monkeypatch.setattr(Video, "frames", lambda *args: done.append(None) or frames(*args))
    return done


def check_samples(video, work, is_skimmed):
    whole = dict(checksums(video))
    keys = {time for time, frame in video.frames() if frame.key_frame}
    is_open = video.path.suffix in (".ts", ".h264", ".mpg", ".dav")
    for fps, keyframes in ((1, False), (0.45, False), (4, False), (1, True)):
        work.clear()
        found = sampled(video, fps, keyframes=keyframes)
        times = chosen(whole, keys, fps, 0, keyframes, is_open)
        assert found == [(time, whole[time]) for time in times]
        if is_skimmed and not (is_open and times[-1] > max(whole) - 0.35):  # the end may be torn
            assert None not in work
        for place in {len(found) // 2, len(found) - 1}:
            assert sampled(video, fps, times[place], keyframes) == found[place:]
            later = next_sample(times[place], fps)
            assert sampled(video, fps, later, keyframes) == found[place + 1 :]
        assert zlib.crc32(video.at(times[-1])) == found[-1][1]


@pytest.mark.parametrize("group", [7, 23])
@pytest.mark.parametrize("case", SKIMMED + DECODED_WHOLE, ids=str)
def test_samples_are_the_frames_of_decoding_everything(case, group, work, tmp_path):
    name, *encoding = case
    check_samples(recorded(tmp_path / name, group, *encoding), work, case in SKIMMED)


@pytest.mark.parametrize("name", ["program_stream.mpg", "recorder.dav", "sound_late.mkv"])
def test_sampling_recorders_files(name, work):
    check_samples(Video(SAMPLES / name), work, is_skimmed=False)


def test_a_stream_that_begins_between_key_frames_is_skimmed(work, tmp_path):
    path = recorded(tmp_path / "a.ts", 10).path
    path.write_bytes(path.read_bytes()[packets_of(path)[4][0] :])
    check_samples(Video(path), work, is_skimmed=True)


@pytest.mark.parametrize(("group", "keyframes"), [(10, False), (4, False), (23, True)])
@pytest.mark.parametrize(("codec", "settings"), [("libx264", {}), ("libx265", HEVC)])
def test_frequent_key_frames_are_all_that_is_decoded(
    group, keyframes, codec, settings, work, tmp_path
):
    found = sampled(recorded(tmp_path / "a.mp4", group, codec, settings), keyframes=keyframes)
    assert len(found) == len(work) == (4 if keyframes else 8)
    assert all(packet.is_keyframe for packet, _ in work)


def test_rare_key_frames_leave_the_samples_where_they_are(work, tmp_path):
    assert [time for time, _ in sampled(recorded(tmp_path / "a.mp4", 20))] == list(range(8))
    assert len(work) == 4 * 11
    assert sum(skipping == "NONREF" for _, skipping in work) == 4 * 9


def test_a_mark_within_temporal_layers_is_not_trusted(work, tmp_path):
    for settings, is_trusted in ((HEVC, True), (LAYERED, False)):
        work.clear()
        sampled(recorded(tmp_path / "a.mp4", 30, "libx265", settings))
        assert any(skipping == "NONREF" for _, skipping in work) == is_trusted


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
@pytest.mark.parametrize("junk", [b"\0", b"\xa5"])
def test_damage_between_samples_is_noticed(name, junk, tmp_path):
    path = recorded(tmp_path / name, 10).path
    whole, data, packets = sampled(Video(path)), bytearray(path.read_bytes()), packets_of(path)
    first, last = packets[33][0] + 40, packets[36][0] + 40
    data[first:last] = junk * (last - first)
    path.write_bytes(data)
    found = []
    with pytest.raises(InputError, match="damaged") if name != "a.ts" else suppress(InputError):
        sampled(Video(path), into=found)
    assert found[:4] == whole[:4] and found[-3:] == whole[-3:]


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
@pytest.mark.parametrize("group", [7, 23])
def test_a_grown_file_goes_on_to_the_same_samples(name, group, tmp_path):
    path, stages = tmp_path / name, []
    clip = recorded(tmp_path / "clip.ts", group).path
    remux(
        clip, path, {"cluster_time_limit": "1"}, unfinished=lambda: stages.append(path.read_bytes())
    )
    final, whole, found = path.read_bytes(), sampled(Video(path)), []
    for data in [*(stages[0][: len(stages[0]) * n // 17] for n in range(3, 17)), final]:
        path.write_bytes(data)
        sampled(Video(path), start=next_sample(found[-1][0], 1) if found else 0, into=found)
    assert found == whole


def test_a_video_that_is_cut_short_is_sampled_to_its_end(tmp_path):
    clip = recorded(tmp_path / "a.ts", 7).path
    path = remux(clip, tmp_path / "a.mp4", {"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: packets_of(path)[33][0]])
    found = []
    with pytest.raises(InputError, match=r"ends early, at 3\.2"):
        sampled(Video(path), into=found)
    assert [time for time, _ in found] == pytest.approx([0, 1.4, 2.1, 3])


def test_a_change_of_size_is_followed(tmp_path):
    shapes = (48, 64), (96, 128), (48, 64)
    parts = [write_video(tmp_path / "a.ts", textured(30, shape)).read_bytes() for shape in shapes]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    video = Video(tmp_path / "a.ts")
    found = sampled(video, 0.2)
    assert len(found) == 4 and set(found) <= set(checksums(video))


@given(
    st.lists(st.tuples(st.integers(1, 6), st.booleans()), min_size=1, max_size=120),
    st.sampled_from([0.3, 1, 2]),
)
def test_each_interval_has_one_sample_wherever_reading_begins_or_ends(frames, fps):
    times = [tenths / 10 for tenths in accumulate(step for step, _ in frames)]
    keys = {time for time, (_, is_key) in zip(times, frames, strict=True) if is_key}
    whole = chosen(times, keys, fps)
    assert [slot_of(time, fps) for time in whole] == sorted({slot_of(time, fps) for time in times})
    for place, time in enumerate(times):
        so_far = chosen(times[: place + 1], keys, fps, open_ended=True)
        start = next_sample(so_far[-1], fps)
        later = [time for time in times if time >= Choice(fps, start, False, False).lead_in]
        assert so_far + chosen(later, keys, fps, start) == whole
        # An earlier release took each interval's first frame, and goes on from there.
        if not place or slot_of(time, fps) > slot_of(times[place - 1], fps):
            assert chosen(times, keys, fps, time) == [at for at in whole if at >= time]


def test_key_frames_that_jitter_leave_no_long_gap():
    keys = [0, 1.01, 1.99, 2.99, 4.01, 4.98, 5.99, 7.0]
    times = sorted(key + frame / 25 for key in keys for frame in range(24))
    gaps = [later - earlier for earlier, later in pairwise(chosen(times, keys))]
    assert len(gaps) == 7 and 0.9 < min(gaps) <= max(gaps) < 1.1


def test_a_key_frame_every_1001_milliseconds_is_frequent_enough():
    times = [frame * 1001 / 30_000 for frame in range(30 * 900)]
    assert chosen(times, set(times[::30]), open_ended=True) == times[::30]
