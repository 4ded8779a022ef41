import os
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from seas_mm import InputError
from seas_mm.footage.cameras import camera_of
from seas_mm.footage.dates import Dates, Start, parse_zone, photo_dates, start_of
from tests.footage.videos import SAMPLES, textured, write_video

UTC, EAST = timezone.utc, timezone(timedelta(hours=2))
MOMENT = datetime(2026, 3, 25, 14, 0, 6)
IN_UTC, IN_EAST = (MOMENT.replace(tzinfo=zone).timestamp() for zone in (UTC, EAST))


def start(path):
    return start_of(Path("/site", path), Dates(), EAST)


@pytest.mark.parametrize(
    "path",
    [
        "gate/2026-03-25/14-00-06.mp4",
        "gate/2026/03/25/14/14.00.06.mp4",
        "gate/2026/03/25/140006.mp4",
        "gate/2026-03-25/14/00.06.mp4",
        "gate/2026-03-25/14-00-06/video.mp4",
        "gate_2026-03-25/14h00m06s.mp4",
        "2026-03-25/gate/14-00-06.mp4",
        "2026-03-25/cam-01-14-00-06.mp4",
        "2026-03-25/01_14-00-06.mp4",
        "2026-03-25/32_14_00_06.mp4",
        "2026-03-25/14-00-06_01.mp4",
        "2026-03-25/14_00_06_001.mp4",
        "2026-03-25/14-00-06-14-05-06.mp4",
        "cam_2026-03-25_01_14-00-06.mp4",
        "cam_20260325-1-14.00.06.mp4",
        "2026-03-25-14-00-06-10.0.0.1.mp4",
        "2026-03-25/14/door/00.06.mp4",
        "2026-03/25/14/door/00.06.mp4",
        "2026-03-25/001/dav/14/14.00.06-14.05.00[M][0@0][0].dav",
        "2026-03-25/001/jpg/14/00/06[M][0@0][0].jpg",
        "2026Y03M25D14H/00M06S60.mp4",
        "2026-03-25_14-00-06/cam1.mp4",
        "cam1_2026-03-25_14-00-06.mp4",
        "cam-1-2026-03-25-14-00-06.mp4",
        "VID_20260325_140006.mp4",
        "2026_0325_140006_001F.MP4",
        "NVR_ch1_main_20260325140006_20260325150000.dav",
        "RecM01_20260325_140006_140105_6D28808_1A468F9.mp4",
        "20260325-140006-0500.mp4",
        "2026-03-25T14:00:06.mkv",
        "Recording 2026-03-25 at 2.00.06\u202fPM.mov",
        "Door 3-25-2026, 2.00.06pm - 3-25-2026, 2.05.00pm.mp4",
        "25-03-2026 14.00.06.avi",
        "25032026_140006.avi",
        "25_03_2026_14_00_06.avi",
        "25 Mar 2026 14-00-06.avi",
        "March 25, 2026 14_00_06.avi",
        "14-00-06_2026-03-25.mp4",
        "2026年3月25日14时00分06秒.mp4",
        "backup_2026-12-01_03-00-00/gate/2026-03-25/14-00-06.mp4",
        "2026-12-01/gate_20260325_140006.mp4",
    ],
)
def test_a_date_and_time_in_the_path_are_read_in_the_zone(path):
    assert start(path) == Start(IN_EAST, "path")


@pytest.mark.parametrize(
    "path",
    [
        "20260325T140006Z.mp4",
        "cam1.20260325_140006Z.mp4",
        "2026-03-25T15-00-06+0100.mp4",
        "2026-03-25T09:00:06-05:00.mp4",
        "Door - 3-25-2026, 15.00.06 GMT+1.mp4",
        "2026-03-25 14-00-06 UTC.mp4",
        "PXL_20260325_140006000.mp4",
        f"gate-{IN_UTC:.0f}.mp4",
        f"{IN_UTC:.0f}000_{IN_UTC + 60:.0f}000.mp4",
    ],
)
def test_a_zone_in_the_path_wins(path):
    assert start(path) == Start(IN_UTC, "path")


@pytest.mark.parametrize(
    ("path", "clock"),
    [
        ("2026-03-25_14-05.mp4", "14:05:00"),
        ("2026-03-25_14_30_06_01.mp4", "14:30:06"),
        ("202603251405.mp4", "14:05:00"),
        ("20260325T1405.mp4", "14:05:00"),
        ("20260325140506250.jpg", "14:05:06.250"),
        ("2026-03-25 12.05.06 AM.mp4", "00:05:06"),
        ("20260325_000001.mp4", "00:00:01"),
    ],
)
def test_times_may_be_coarser_or_finer(path, clock):
    assert start(path).timestamp == datetime.fromisoformat(f"2026-03-25T{clock}+02:00").timestamp()


@pytest.mark.parametrize(
    "path",
    [
        "01-03-2026_14-00-06.mp4",
        "01032026_140006.mp4",
        "01-03-2026-10-05-06.mp4",
        "260301_140006.mp4",
        "2026-12-01/01.03.2026/14-00-06.mp4",
        "2026-12-01/gate_01-03-2026_14-00-06.mp4",
        "gate/2026/03/02/15/0001.mp4",
        "gate/2026-03-01/1234.mp4",
        "gate/2026-03-01/000123.jpg",
        "gate/2026-03-01/IMG_120001.jpg",
        "gate_2026-03-01_0001.mp4",
        "gate_2026-03-01.mp4",
        "gate/14-00-06.mp4",
        "2026-03-01/01_14_00_06.mp4",
        "2026-03-01/gate-1-14-00-06.mp4",
        "2026-03-01/01_14_00_06_14_05_06.mp4",
        "cam_2026_03_01_01_14_00_06.mp4",
        "2026-02-30_14-00-06.mp4",
        "1000012345.jpg",
        "ch01_00000000012000000.mp4",
        "2026-03-01/10.10.20.31.mp4",
        "backup_2026-12-01/14-00-06.mp4",
        "backups/2026-12-01/gate/120001.mp4",
        "backups/2026-12-01_03-00-00/gate.mp4",
        "2026-12-01/home/gate/14-00-06.mp4",
        "2026-12-01_03-00-00/gate/clip.mp4",
        "2026-12-01_03-00-00/0002.mp4",
        "19700101_000512.mp4",
        "2000-01-03_10-00-00.mp4",
    ],
)
def test_nothing_is_guessed(path):
    assert start(path) is None


@pytest.mark.parametrize(
    ("names", "is_time"),
    [
        (["000100", "000200"], True),
        (["000100", "140006"], True),
        (["000100", "000101"], False),
        (["120001", "120099"], False),
    ],
)
def test_six_digits_are_told_from_a_counter_by_their_neighbours(names, is_time, tmp_path):
    (folder := tmp_path / "2026-03-25").mkdir()
    for name in names:
        (folder / f"{name}.mp4").touch()
    assert bool(start(folder / f"{names[0]}.mp4")) == is_time


@given(st.lists(st.sampled_from([*"/-_. T+Z:²٣İſ", "2026", "03", "25", "99", "0", "pm", "sep"])))
def test_any_path_has_a_camera_and_at_most_a_sane_start(pieces):
    path = Path("/site/" + "".join(pieces) + ".mp4")
    assert camera_of(path).startswith("/site")
    assert (start(path) or (1,))[0] > 0


def test_the_device_comes_before_the_path_and_that_before_creation_time():
    dated, plain = Path("/20260325_140006.mp4"), Path("/a.mp4")
    later = MOMENT.replace(second=7, tzinfo=UTC)
    assert start_of(dated, Dates(later, MOMENT), EAST) == (IN_UTC + 1, "device")
    assert start_of(dated, Dates(datetime(1970, 1, 1), later), EAST) == (IN_EAST, "path")
    assert start_of(plain, Dates(None, later), EAST) == (IN_UTC + 1, "creation_time")
    assert start_of(plain, Dates(None, datetime(1904, 1, 1, tzinfo=UTC)), EAST) is None


def test_without_a_zone_times_are_local(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EET-2")
        time.tzset()
        found = start_of(Path("/a.jpg"), Dates(MOMENT), None)
    time.tzset()
    assert found == (IN_EAST, "device")


@pytest.mark.parametrize(
    ("when", "offset", "expected"),
    [
        ("2026:03:25 14:00:06", "+02:00", MOMENT.replace(tzinfo=EAST)),
        ("2026:03:25 14:00:06\0\0", "   :  ", MOMENT),
        (b"2026-03-25T14:00:06", 7, MOMENT),
        ("0000:00:00 00:00:00", "+02:00", None),
        ("    :  :     :  :  ", "", None),
        (2026, "", None),
    ],
)
def test_a_photo_is_dated_by_whatever_its_exif_holds(when, offset, expected, tmp_path):
    exif, names = Image.Exif(), ExifTags.Base
    exif[ExifTags.IFD.Exif] = {names.DateTimeOriginal: when, names.OffsetTimeOriginal: offset}
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", exif=exif)
    assert photo_dates(tmp_path / "a.jpg") == Dates(expected)


def test_heic_and_mistyped_exif_are_read():
    captured = datetime(2024, 3, 5, 19, 53, 47, tzinfo=EAST)
    assert photo_dates(SAMPLES / "tiled_and_turned.heic") == Dates(captured)
    assert photo_dates(SAMPLES / "mistyped_exif.jpg") == Dates()


def test_zones_are_named_or_offsets():
    hours = {"europe/BERLIN": 1, "America/New York": -4, "utc": 0, "+02:00": 2, "-0530": -5.5}
    for text, offset in (hours | {"UTC+2": 2}).items():
        assert parse_zone(text).utcoffset(MOMENT) == timedelta(hours=offset)
    for text in ("", "Europe", "Mars/Olympus", "+25:00", "../etc/passwd"):
        with pytest.raises(InputError, match="is no time zone"):
            parse_zone(text)


TWICE, BERLIN = "gate_2026-10-25_02-00-00", parse_zone("Europe/Berlin")
FIRST = datetime(2026, 10, 25, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("created", "modified", "expected"),
    [
        (3600, None, 3600),
        (3598, 10, 3600),
        (0, 3610, 0),
        (None, 3610, 3600),
        (90000, 3610, 3600),
        (2400, None, 0),
        (None, 3000, 0),
        (None, 90000, 0),
        (None, None, 0),
    ],
)
def test_the_repeated_hour_is_told_by_other_clocks(created, modified, expected, tmp_path):
    path = tmp_path / f"{TWICE}.mp4"
    if modified is not None:
        path.touch()
        os.utime(path, (0, FIRST + modified))
    header = Dates(None, None if created is None else datetime.fromtimestamp(FIRST + created, UTC))
    assert start_of(path, header, BERLIN) == (FIRST + expected, "path")


@pytest.mark.parametrize("began", [0, 3600])
def test_a_long_recording_in_the_repeated_hour_is_modified_at_its_end(began, tmp_path):
    path = write_video(tmp_path / f"{TWICE}.mkv", textured(3), times=[0, 1800, 3600])
    os.utime(path, (0, FIRST + began + 3605))
    assert start_of(path, Dates(), BERLIN) == (FIRST + began, "path")


def test_a_photo_in_the_repeated_hour_of_the_local_zone(monkeypatch, tmp_path):
    Image.new("RGB", (8, 8)).save(path := tmp_path / "a.jpg")
    os.utime(path, (0, FIRST + 3600))
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        found = start_of(path, Dates(datetime(2026, 10, 25, 2)), None)
    time.tzset()
    assert found == (FIRST + 3600, "device")
