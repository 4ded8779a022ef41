"""What recorders, phones and failing drives do to videos."""

import errno
import io
import struct
from contextlib import nullcontext
from datetime import datetime, timedelta, timezone
from pathlib import Path

import av
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seas_mm import InputError
from seas_mm.footage.dates import Dates
from seas_mm.footage.sampling import sample
from seas_mm.footage.video import Video
from tests.footage.videos import SAMPLES, checksums, packets_of, remux, textured, write_video

FRAGMENTED = {"movflags": "frag_keyframe+empty_moov"}


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Twelve seconds at 5 frames a second, with a key frame every two."""
    return write_video(tmp_path_factory.mktemp("clip") / "a.ts", textured(60))


def times(video, error=None):
    found = []
    with pytest.raises(InputError, match=error) if error else nullcontext():
        found.extend(round(time, 2) for time, _ in video.frames())
    return found


def every_frame(count):
    return [number / 5 for number in range(count)]


def test_frames_without_timestamps_follow_those_with():
    video = Video(SAMPLES / "program_stream.mpg")
    assert times(video) == [number / 10 for number in range(60)] and video.duration == 6
    assert len(list(sample(video, 1, 0, False))) == 6


def test_a_decoders_error_is_not_the_drives():
    found = times(
        Video(SAMPLES / "one_bad_packet.avi"), "one_bad_packet.avi: at least 1 frame is damaged"
    )
    assert found == [number / 25 for number in range(100) if number != 30]


@pytest.mark.parametrize("place", [15, 58, 59])
def test_one_bad_packet_costs_one_frame(place, tmp_path):
    path = write_video(tmp_path / "a.mov", textured(60), codec="mjpeg")
    data, (position, size) = bytearray(path.read_bytes()), packets_of(path)[place]
    data[position : position + size] = bytes(size)
    path.write_bytes(data)
    assert times(Video(path), "damaged") == [n / 5 for n in range(60) if n != place]


@pytest.mark.parametrize("name", ["a.mkv", "a.avi", "a.mp4", "a.flv"])
def test_frames_after_a_hole_keep_their_times(name, tmp_path):
    path = write_video(tmp_path / name, textured(60))
    whole, data, packets = checksums(Video(path)), bytearray(path.read_bytes()), packets_of(path)
    first, last = packets[22][0] + 40, packets[25][0] + 40
    data[first:last] = bytes(last - first)
    path.write_bytes(data)
    found = []
    with pytest.raises(InputError, match=f"{name}: .* damaged"):
        checksums(Video(path), into=found)
    assert found[:15] == whole[:15] and found[-20:] == whole[-20:]


def test_an_error_of_the_demuxer_is_read_past(clip, monkeypatch):
    class Stumbling:
        def __init__(self, container):
            self.container, self.count = container, 0

        def __getattr__(self, name):
            return getattr(self.container, name)

        def __enter__(self):
            return self

        def __exit__(self, *_):
            self.container.close()

        def demux(self):
            for packet in self.container.demux():
                yield packet
                self.count += 1
                if self.count == 20:
                    raise av.error.OSError(errno.EIO, "Input/output error")

    video, real = Video(clip), av.open
    monkeypatch.setattr(av, "open", lambda *args, **options: Stumbling(real(*args, **options)))
    assert times(video, "damaged") == every_frame(60)


@pytest.mark.parametrize("fault", [OSError(errno.EIO, "Input/output error"), KeyboardInterrupt()])
@pytest.mark.parametrize("name", ["a.mkv", "a.ts"])
def test_a_failed_read_is_not_the_files_fault(name, fault, clip, tmp_path, monkeypatch, capfd):
    class Failing(io.FileIO):
        def read(self, size):
            if middle < self.tell() + size and self.tell() < 1.5 * middle:
                raise fault
            return super().read(size)

    video = Video(remux(clip, tmp_path / name))
    whole, found, middle = checksums(video), [], video.path.stat().st_size // 2
    monkeypatch.setattr(Path, "open", lambda path, *_, **__: Failing(path))
    with pytest.raises(type(fault)):
        checksums(video, into=found)
    assert found == whole[: len(found)] and not capfd.readouterr().err


def test_a_missing_file_is_the_drives_fault_and_an_empty_one_its_own(tmp_path):
    with pytest.raises(FileNotFoundError):
        Video(tmp_path / "a.mp4")
    (tmp_path / "a.mp4").touch()
    with pytest.raises(InputError, match=r"a\.mp4: .*empty"):
        Video(tmp_path / "a.mp4")


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.flv"])
@given(st.floats(0, 1), st.binary(min_size=1, max_size=300))
@settings(max_examples=8)
def test_any_damage_is_read_or_named(name, clip, tmp_path_factory, share, junk):
    path = remux(clip, tmp_path_factory.mktemp("damaged") / name)
    data = path.read_bytes()
    place = int(share * len(data))
    path.write_bytes(data[:place] + junk + data[place + len(junk) :])
    try:
        assert times(Video(path))
    except InputError as error:
        assert str(error).startswith(f"{path}: ")


def test_a_file_under_a_videos_name_opens_no_other(clip, tmp_path):
    remux(clip, tmp_path / "other.ts")
    lists = {
        "a.mp4": "ffconcat version 1.0\nfile other.ts\n",
        "a.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:12\n#EXTINF:12,\nother.ts\n#EXT-X-ENDLIST\n",
    }
    for name, text in lists.items():
        (tmp_path / name).write_text(text)
        with pytest.raises(InputError, match="not a readable video"):
            Video(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "options"), [("a.mkv", {}), ("a.ts", {}), ("a.mp4", FRAGMENTED), ("a.avi", {})]
)
def test_a_file_that_is_being_recorded_reads_as_far_as_it_goes(name, options, clip, tmp_path):
    snapshots, path = [], tmp_path / name
    remux(clip, path, options=options, unfinished=lambda: snapshots.append(path.read_bytes()))
    whole, counts = checksums(Video(path)), []
    for share in (0.3, 0.47, 0.61, 0.83):
        path.write_bytes(snapshots[0][: int(share * len(snapshots[0]))])
        found = checksums(Video(path))
        assert set(found) <= set(whole)
        assert checksums(Video(path), 2.5) == [frame for frame in found if frame[0] >= 2.5]
        assert checksums(Video(path), 99) == []
        counts.append(len(found))
    assert counts == sorted(set(counts)) and counts[-1] >= 35


def test_a_stream_may_begin_between_key_frames(clip, tmp_path):
    path = remux(clip, tmp_path / "a.ts")
    path.write_bytes(path.read_bytes()[packets_of(path)[4][0] :])
    assert len(times(Video(path))) == 50


def test_sound_that_comes_late_does_not_lengthen_the_picture():
    video = Video(SAMPLES / "sound_late.mkv")
    assert video.duration == 6 and len(times(video)) == 60


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.ts", "a.flv"])
def test_a_late_first_timestamp_does_not_lengthen_the_picture(name, clip, tmp_path):
    video = Video(remux(clip, tmp_path / name, shift=lambda number: 5000))
    assert video.duration == pytest.approx(12) and times(video) == every_frame(60)


@pytest.mark.parametrize("name", ["a.ts", "a.mpg", "a.mkv"])
@pytest.mark.parametrize("starts", [(0, 0), (1000, 0), (4, 0)])
def test_a_clock_that_is_set_back_leaves_no_trace(name, starts, clip, tmp_path):
    parts = [remux(clip, tmp_path / name, shift=lambda _, s=s: s).read_bytes() for s in starts]
    (tmp_path / name).write_bytes(b"".join(parts))
    video = Video(tmp_path / name)
    assert times(video) == every_frame(120) and video.duration == pytest.approx(24)


@pytest.mark.parametrize(("gap", "kept"), [(60, 60), (7200, 0)])
def test_a_pause_is_kept_and_a_change_of_clock_is_not(gap, kept, clip, tmp_path):
    video = Video(remux(clip, tmp_path / "a.ts", shift=lambda number: gap * (number >= 30)))
    assert times(video) == pytest.approx([n / 5 + kept * (n >= 30) for n in range(60)])
    assert video.duration == pytest.approx(12 + kept)


def test_one_wild_timestamp_hides_no_later_frame(clip, tmp_path):
    path = remux(clip, tmp_path / "a.mkv")
    data, position = bytearray(path.read_bytes()), packets_of(path)[13][0]
    data[position + 1 : position + 3] = struct.pack(">h", 30_000)  # a block's time in its cluster
    path.write_bytes(data)
    assert times(Video(path)) == every_frame(60)


def test_the_capture_time_is_kept_apart_from_that_of_an_export(clip, tmp_path):
    tags = {
        "com.apple.quicktime.creationdate": "2021-06-26T14:14:20+0200",
        "creation_time": "2022-01-09T10:00:00Z",
    }
    moments = (datetime(2021, 6, 26, 12, 14, 20), datetime(2022, 1, 9, 10))
    expected = Dates(*(moment.replace(tzinfo=timezone.utc) for moment in moments))
    for name, options in {"a.mov": {"movflags": "use_metadata_tags"}, "a.mkv": {}}.items():
        assert Video(remux(clip, tmp_path / name, options=options, tags=tags)).dates == expected
    assert Video(clip).dates == Dates()


def test_a_recorders_local_time_has_no_zone():
    assert Video(SAMPLES / "recorder.dav").dates == Dates(datetime(2024, 3, 5, 19, 53, 47))


def test_a_still_cameras_avi_is_dated(clip, tmp_path):
    path = remux(clip, tmp_path / "a.avi", tags={"comment": "Tue Mar 05 19:53:47 2024"})
    path.write_bytes(path.read_bytes().replace(b"ICMT", b"IDIT").replace(b"INFOIDIT", b"hdrlIDIT"))
    assert Video(path).dates.captured == datetime(2024, 3, 5, 19, 53, 47)


def test_a_camcorders_stream_is_dated(tmp_path):
    path = write_video(tmp_path / "a.ts", textured(5))
    note = b"MDPM\2\x18\x04\x20\x24\x03\x19\x05\x19\x53\x47"
    path.write_bytes(path.read_bytes().replace(b"H.264/MPEG-4 AV", note))
    zone = timezone(timedelta(hours=2))
    assert Video(path).dates.captured == datetime(2024, 3, 5, 19, 53, 47, tzinfo=zone)
