from datetime import datetime, timezone
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seas_mm.footage.cameras import camera_of, short_names
from seas_mm.footage.dates import Dates, start_of

# What is left of each line's paths is its first word.
LAYOUTS = """
gate | gate/2026-03-01/14-00-06.mp4 | gate/2026/03/02/15/0001.mp4 | gate/0002.mp4 | gate/7.mp4
gate | gate/20260301/14/05.mp4 | gate/2026/3/2/clip10.mp4 | gate/2026-03/02/part_3.ts
gate | gate/2026/March/02/a1b2c3d4-0000-4000-8000-0123456789ab.mp4 | gate/2026-03-01/14/00.06.mp4
gate | gate/gate_2026-03-01T14:00:06+01:00.mkv | gate_01-03-2026_14-00-06.avi | gate_12.mp4
gate | gate/1772373606.mp4 | gate/2026030114/00M06S_1772373606.mp4 | gate/260301_140006.mp4
gate | gate/2026Y03M01D14H/00M06S60.mp4 | gate/2026-03-01 14/0001.mp4 | gate/2026-03-01/140006.mp4
gate | gate/2026-03-01/14-00-06_14-05-00.mp4 | gate/20260301_140006-140500.mp4 | gate/0001/1.jpg
gate | gate/01-20260301140006.mkv | gate/117-20260301150006-03.jpg | gate/motion_0012.avi
gate | gate/20260301PM/gate-20260301-140006-1772373606123-1.mp4 | gate.20260301_140006Z.mp4
gate | gate/Mp4Record/2026-03-01/RecM01_20260301_140006_140105_6D28808_1A468F9.mp4
gate | gate-1772373606.123456-ab12cd.jpg | gate/20260301_140006_tp00012.mp4
gate | gate/2026-03-01_14-00-06_001.mp4 | gate/20260301_1400.mp4 | gate/2026-03-01/14_00.mp4
cam1 | cam1_2026-03-01_14-00-06.mp4 | 2026-03-01_14-00-06_cam1.mp4 | cam1_0007.mp4 | cam1.mp4
gate | gate/index5.ts | gate/20260301_140006_a8f3c2d1.mp4 | gate/DJI_20260301140006_0001_D.MP4
ACCC8E123456 | 20260301/14/20260301_140006_ABCD_ACCC8E123456/20260301_14/20260301_140006_1A2B.mkv
cam2 | cam2-20260301140006.mp4 | 2026-03-01/cam2/14/0001.mp4 | cam2_part2.mp4
cam_1 | cam_1_2026-03-01_14-00-06.mp4 | cam_1_0001.mp4
cam_12 | cam_12_14_00_06.mp4 | cam_12_2026_03_01_14_00_06.mp4
cam-01 | cam-01-20260301140006.mp4 | cam-01-2026-03-01-14-00-06.mp4 | cam-01-03.mp4
Camera 1 | Camera 1 2026-03-01 14.00.06.mp4 | Camera 1 (2).mp4 | Camera 1_0003.mp4
Camera 2 | Camera 2 - 3-1-2026, 2.00.06pm EST - 3-1-2026, 2.05.00pm EST.mp4
G4 Bullet | G4 Bullet - 3-25-2026, 14.00.06 GMT+1 - 3-25-2026, 14.05.00 GMT+1.mp4
stream1 | stream1_2026-03-01_14-00-06.mp4 | 2026-03-01/stream1_14-00-06.mp4 | stream1-1772373606.ts
video0 | video0_2026-03-01_14-00-06.mp4 | video0-20260301140006_001.mp4
stream_2 | stream_2_20260301_140006.mp4 | stream_2_2026-03-01_14-00-06_part3.mp4
gate | gate/part2_20260301_140006.mp4 | gate/IMG_0012_20260301_140006.jpg | gate/video1.mp4
gate | gate/2026/0301/20260301140006.mp4 | gate/2026-03-01/0030/20260301003006.mp4
nvr/0002 | nvr/0002/20260301140006.mp4 | nvr/0002/2026/03/01/14-00-06.mp4
cam_01 | cam_2026-03-01_01_14-00-06.mp4 | cam_2026-03-02_01_23-59-59.mp4
01 | 2026-03-01_01_14-00-06.mp4 | 2026-03-01/01_14-00-06.mp4
ch01 | ch01_20260301140006.mp4 | ch01_00000000012000000.mp4
D02 | D02_20260301140006.mp4 | D02_20260301140006_1.mp4
NVR_ch3 | NVR_ch3_main_20260301140006_20260301150000.dav
Front Door_01 | Front Door_01_20260301140006.mp4
room101 | room101_20260301_140006.mp4 | room101_0001.mp4
2 | 2_2026-03-01_14-00-06.mp4 | 2/0001.mp4 | 2026-03-01/2/14-00-06.mp4 | 2_0001.mp4
192.168.1.64_01 | 192.168.1.64_01_20260301140006123_MOTION_DETECTION.jpg
10.10.20.31 | 10.10.20.31_20260301140006.mp4 | 10.10.20.31/0001.mp4 | 10.10.20.31.mp4
10.10.20.31 | 2026-03-01_14-00-06_10.10.20.31.mp4
192_168_1_64 | 192_168_1_64_20260301140006.mp4
yard/001 | yard/2026-03-01/001/dav/14/14.00.06-14.05.00[M][0@0][0].dav
yard/001 | yard/2026-03-02/001/jpg/15/00/06[R][0@0][0].jpg
recordings/door | recordings/2026-03-01/14/door/00.06.mp4 | recordings/2026-03/02/15/door/59.56.mp4
events/1 | events/1/2026-03-01/123/123-video.mp4 | events/1/2026-03-02/9/00001-capture.jpg
events/1 | events/1/2026-03-01/123/snapshot.jpg | events/1/26/03/01/14/00/06/00001-capture.jpg
phone | phone/IMG_0001.JPG | phone/IMG_E0002.HEIC | phone/DCIM/101APPLE/IMG_1003 (1).MOV
phone | phone/DCIM/Camera/PXL_20260301_140006123.MP.jpg | phone/IMG-20260301-WA0001.jpg
phone | phone/2025/VID_20260301_140006.mp4 | phone/DSC_0001.JPG | phone/P1010001.JPG
gopro | gopro/DCIM/100GOPRO/GX010123.MP4 | gopro/GH020123.MP4 | gopro/GOPR0124.JPG
car/front | car/2026_0301_140006_001F.MP4 | car/20260301_140006_EF.mp4
car/rear | car/NO20260301-140006-000123R.MP4 | car/REC_2026_03_01_14_00_06_R.MP4
car/left_repeater | car/SentryClips/2026-03-01_14-10-00/2026-03-01_14-00-06-left_repeater.mp4
正门 | 正门/2026年03月01日/14时00分06秒.mp4 | 正门_0001.mp4
"""
CASES = [
    (line.split(" | ")[0], path)
    for line in LAYOUTS.strip().splitlines()
    for path in line.split(" | ")[1:]
]


@pytest.mark.parametrize(("camera", "path"), CASES)
def test_a_camera_is_its_path_without_dates_times_and_counters(camera, path):
    assert camera_of(Path("/site", path)) == f"/site/{camera}"


@given(
    st.sampled_from(["cam{}", "ch{:02}", "Camera {}", "D{:02}", "gate{}", "10.0.0.{}", "CAM-{}"]),
    st.integers(1, 64),
    st.sampled_from(
        [
            "{c}/{t:%Y-%m-%d/%H-%M-%S}",
            "{c}/{t:%Y/%m/%d/%H}/{n:04}",
            "{t:%Y%m%d}/{c}/{t:%H%M%S}",
            "{c}_{t:%Y-%m-%d_%H-%M-%S}",
            "{c}-{t:%Y%m%d%H%M%S}",
            "{c}-{t:%Y-%m-%d-%H-%M-%S}",
            "{c}_{t:%d-%m-%Y_%H-%M-%S}",
            "{c}-{t:%d-%m-%Y-%H-%M-%S}",
            "{c} {t:%b %d, %Y %I.%M.%S %p}",
            "{t:%Y%m%dT%H%M%SZ}_{c}",
            "{t:%Y-%m-%d-%H-%M-%S}-{c}",
            "{t:%Y-%m-%d}/{c}_{t:%H-%M-%S}",
            "{t:%Y-%m-%d}/{c}-{t:%H-%M-%S}",
            "{c}_{n:06}",
        ]
    ),
    st.datetimes(datetime(2010, 1, 1), datetime(2033, 1, 1)),
    st.integers(0, 9999),
)
@settings(max_examples=300)
def test_a_numbered_camera_keeps_its_number_at_any_time(name, number, layout, moment, count):
    camera = name.format(number)
    path = Path("/site", layout.format(c=camera, t=moment, n=count) + ".mp4")
    assert camera_of(path) == f"/site/{camera}"


def test_cameras_are_shown_by_their_shortest_distinct_names():
    names = {
        "/site/gate": "gate",
        "/site/a/cam1": "a/cam1",
        "/site/b/cam1": "b/cam1",
        "/site/yard/001": "yard/001",
        "/site/door": "site/door",
        "door": "door",
        "/x": "/x",
        "/old/x": "old/x",
        "/": "/",
    }
    assert short_names([*names, "/site/gate"]) == names


@given(st.lists(st.text("aA1/", min_size=1, max_size=6)))
def test_no_two_cameras_share_a_name(cameras):
    assert len(set(short_names(cameras).values())) == len(set(cameras))


@pytest.mark.parametrize(
    "root", ["/tmp/pytest-of-root/pytest-12/test_x0", "/tmp/tmpab12cd34", "/tmp/tmp0_12_x9z"]
)
def test_the_folders_above_the_footage_change_no_name_and_no_start(root):
    moment = (datetime(2026, 3, 1, 14, 0, 6, tzinfo=timezone.utc).timestamp(), "path")
    expected = {
        "gate/2026-03-01/14-00-06.mp4": ("gate", moment),
        "2026-03-01/yard/14-00-06.mp4": ("yard", moment),
        "cam2_2026-03-01_14-00-06.mp4": ("cam2", moment),
        "nvr/0001/20260301140006.mp4": ("nvr/0001", moment),
        "a/cam1/0001.mp4": ("a/cam1", None),
        "cam1/0001.mp4": (f"{Path(root).name}/cam1", None),
        "door/14-00-06.mp4": ("door", None),
    }
    paths = [Path(root, name) for name in expected]
    names = short_names(map(camera_of, paths))
    found = [(names[camera_of(path)], start_of(path, Dates(), timezone.utc)) for path in paths]
    assert found == list(expected.values())
