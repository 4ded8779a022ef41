"""Cameras, clock times, and sightings that go on across files."""

import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from seas_mm import PersonIndex, Query
from seas_mm.images import to_picture
from tests.fakes import A, B, FakeEmbedder, street, walking
from tests.footage.videos import recorded_at
from tests.indexes import record, sightings

WALK = walking(A, 12)
THIRDS = [WALK[:20], WALK[20:40], WALK[40:]]


def write(folder, seconds, parts=THIRDS, name="gate/2026-03-01/14-00-{:02}.mp4"):
    return [record(folder / name.format(s), part) for s, part in zip(seconds, parts, strict=False)]


def stays(index, **options):
    matches = sightings(index, A, **options)
    return [(m.camera, m.first_seen[17:19], m.last_seen[17:19]) for m in matches]


def test_a_sighting_goes_on_across_files_in_whatever_order_they_come(tmp_path):
    for number, order in enumerate(permutations(write(tmp_path, (0, 4, 8)))):
        index = PersonIndex(tmp_path / f"index{number}", FakeEmbedder())
        for path in order:
            index.add(path)
        assert stays(index) == [("gate", "00", "11")]
        assert [(m.start, m.end) for m in sightings(index, A)] == [(0, 3)]
    assert stays(index, source="14-00-04.mp4") == [("gate", "00", "11")]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 0, 2)])
def test_an_id_survives_later_runs(empty, tmp_path, order):
    paths, ids = write(tmp_path, (0, 4, 8)), set()
    for number in order:
        empty.add(paths[number])
        ids |= {match.id for match in sightings(empty, A)}
    empty.add(record(tmp_path / "other.mp4", walking(B, 2)))
    empty.add((tmp_path / "gate").rename(tmp_path / "moved"))
    assert {match.id for match in sightings(empty, A)} == ids and len(ids) == 1
    assert sightings(empty, B)[0].id not in ids


@pytest.mark.parametrize(("second", "joined"), [(1, 0), (3, 0), (4, 1), (5, 1), (8, 0)])
def test_files_that_overlap_or_lie_apart_are_not_joined(empty, tmp_path, second, joined):
    empty.add(write(tmp_path, (0, second)))
    assert len(stays(empty)) == 2 - joined


def test_whole_seconds_in_names_are_no_overlap(empty, tmp_path):
    empty.add(write(tmp_path, (0, 4), [WALK[:23], WALK[23:]]))
    assert len(stays(empty)) == 1


def test_other_cameras_other_people_and_undated_files_are_not_joined(empty, tmp_path):
    write(tmp_path, [0], name="cams/cam1_2026-03-01_14-00-{:02}.mp4")
    write(tmp_path, [4], THIRDS[1:], name="cams/cam2_2026-03-01_14-00-{:02}.mp4")
    write(tmp_path, [4], [walking(B, 12)[20:]], name="cams/cam1_2026-03-01_14-00-{:02}.mp4")
    write(tmp_path, (1, 2), [WALK[:15], WALK[15:]], name="cams/yard/{:04}.mp4")
    assert empty.add(tmp_path / "cams").undated == 2
    found = [(m.camera, m.last_seen and m.last_seen[17:19]) for m in sightings(empty, A)]
    assert found == [("cam1", "03"), ("cam2", "07"), ("yard", None), ("yard", None)]


def test_two_files_that_vie_to_come_next_are_both_left_apart(empty, tmp_path):
    empty.add(write(tmp_path, (0, 4)))
    empty.add(write(tmp_path, [5], [WALK[21:]]))
    assert len(stays(empty)) == 3


def test_forgetting_a_file_parts_a_sighting(empty, tmp_path):
    paths = write(tmp_path, (0, 4, 8))
    empty.add(paths)
    empty.forget(empty.plan_forgetting(before="2026-03-01T14:00:02"))
    assert stays(empty) == [("gate", "02", "11")]
    empty.forget(empty.plan_forgetting(paths[1]))
    assert stays(empty) == [("gate", "02", "03"), ("gate", "08", "11")]


def test_what_is_stated_corrects_known_files_and_stays(empty, seas, refused, tmp_path):
    first, second = write(tmp_path, (1, 2), name="clips/{:04}.mp4")
    empty.add(first.parent)
    place = "--index", empty.folder.path
    assert "--start dates one file" in refused(
        "index", first.parent, *place, "--start", "2026-03-01"
    )
    assert "is no date" in refused("index", first, *place, "--start", "14:00:00")
    assert "no camera's name" in refused("index", first, *place, "--camera", " ")
    seas("index", first, *place, "--start", "2026-03-01T15:00:00", "--timezone", "Europe/Paris")
    seas("index", second, *place, "--start", "2026-03-01T14:00:04Z")
    seas("index", first.parent, *place, "--camera", "Front door")
    assert empty.add(first.parent.rename(tmp_path / "moved")).frames == 0
    assert stays(empty, after="2026-03-01T14:00:00Z", before="2026-03-01T14:00:01Z") == [
        ("Front door", "00", "07")
    ]


def test_a_zone_applies_to_times_without_one(empty, tmp_path):
    (path,) = write(tmp_path, [0])
    for zone, utc in (("+02:00", "12"), ("America/New_York", "19"), (None, "19")):
        empty.add(path, timezone=zone)
        window = {"after": f"2026-03-01T{utc}:00Z", "before": f"2026-03-01T{utc}:01Z"}
        assert len(stays(empty, **window)) == 1


def test_info_groups_by_camera_and_says_where_dates_came_from(empty, seas, tmp_path):
    write(tmp_path, (0, 4), name="site/a/cam1/2026-03-01/14-00-{:02}.mp4")
    record(tmp_path / "site/b/cam1/0001.mp4", WALK, prepare=recorded_at("2026-03-02T10:00:00Z"))
    record(tmp_path / "site/b/cam1/0002.mp4", walking(B, 2))
    empty.add(tmp_path / "site")
    cameras = json.loads(seas("info", "--index", empty.folder.path, "--json").out)["cameras"]
    assert [(camera["name"], camera["dated_by"]) for camera in cameras] == [
        ("a/cam1", {"path": 2}),
        ("b/cam1", {"creation_time": 1, "unknown": 1}),
    ]
    printed = seas("info", "--index", empty.folder.path).out
    assert "camera a/cam1: 2 sources, 8 detections" in printed and "2 from the path" in printed


def test_a_half_width_video_is_indexed_shown_and_queried_at_its_stated_shape(empty, seas, tmp_path):
    path = record(tmp_path / "half.mp4", [np.ascontiguousarray(f[:, ::2]) for f in WALK])
    seas(
        "index",
        path,
        "--index",
        empty.folder.path,
        "--checkpoint",
        tmp_path / "fake.pth",
        "--aspect",
        "2:1",
    )
    (match,) = empty.search(Query(path, at=11, box=(193, 40, 221, 112))).matches
    assert match.box[2] - match.box[0] == pytest.approx(28, abs=4) and match.similarity > 0.9
    assert empty.frame(match).shape == (128, 256, 3)
    assert empty.add(path, aspect="4:3").other_aspect == 1


def test_previews_bins_and_excluded_files_are_left_out_aloud(empty, checkpoint, seas, tmp_path):
    for left, name in enumerate(
        ["gate.jpg", "@eaDir/gate.jpg/thumb.jpg", "#recycle/a.jpg", "x/b.jpg"]
    ):
        (tmp_path / "nas" / name).parent.mkdir(parents=True, exist_ok=True)
        to_picture(street((A, 9 * left))).save(tmp_path / "nas" / name)
    command = "index", tmp_path / "nas", "--index", empty.folder.path, "--checkpoint", checkpoint
    printed = seas(*command, "--exclude", "x").out
    assert "2 previews, bins or snapshots" in printed and "1 files or folders" in printed
    assert [Path(source["path"]).name for source in empty.info()["sources"]] == ["gate.jpg"]
