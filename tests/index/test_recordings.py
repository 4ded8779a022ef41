"""Files that are recorded, finished, cut and replaced, between runs and during them."""

import shutil

import pytest

from seas_mm import PersonIndex
from seas_mm.footage import fingerprints
from seas_mm.index import memo
from tests.fakes import A, B, FakeEmbedder, street, walking
from tests.footage.videos import recorded_at, remux
from tests.indexes import record, recording_stages, rows_of, sightings, stored_bytes

CONTAINERS = ["mkv", "avi", "flv", "ts", "mp4"]


@pytest.fixture
def gate(tmp_path):
    (tmp_path / "gate").mkdir()
    return tmp_path / "gate"


def spans(index, who=A):
    return [(match.start, match.end) for match in sightings(index, who)]


@pytest.mark.parametrize("suffix", CONTAINERS)
@pytest.mark.parametrize("renamed", [False, True])
def test_a_recording_is_indexed_once_though_finishing_rewrites_it(empty, gate, suffix, renamed):
    path = gate / f"live.{suffix}"
    *stages, whole = recording_stages(path, walking(A, 10), [16, 31])
    for content in stages:
        path.write_bytes(content)
        assert not empty.add(gate).problems
    (path.rename(gate / f"done.{suffix}") if renamed else path).write_bytes(whole)
    assert renamed or sightings(empty, A)[0].source_state == "present"
    empty.add(gate)
    assert [row["time"] for row in rows_of(empty)] == list(range(10))
    assert spans(empty) == [(0, 9)] and sightings(empty, A)[0].source_state == "present"


@pytest.mark.parametrize("suffix", CONTAINERS)
@pytest.mark.parametrize("renamed", [False, True])
def test_a_recording_that_was_forgotten_stays_out_when_finished(empty, gate, suffix, renamed):
    path = gate / f"live.{suffix}"
    early, whole = recording_stages(path, walking(A, 10), [21])
    path.write_bytes(early)
    empty.add(gate)
    empty.forget(empty.plan_forgetting(path))
    (path.rename(gate / f"done.{suffix}") if renamed else path).write_bytes(whole)
    assert (empty.add(gate).forgotten, empty.info()["detections"]) == (1, 0)
    record(path, walking(B, 11))
    assert empty.add(gate).detections == 11


@pytest.mark.parametrize("suffix", CONTAINERS)
@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_copy_taken_while_recording_is_the_same_source(empty, gate, names, suffix):
    original, copy = (gate / f"{name}.{suffix}" for name in names)
    copy.write_bytes(recording_stages(original, walking(A, 10), [21])[0])
    assert [empty.add(gate).detections for _ in range(2)] == [10, 0]
    assert [match.source for match in sightings(empty, A)] == [str(original)]


def test_equal_pictures_with_other_dates_are_other_recordings(empty, gate):
    for day in (1, 2):
        record(gate / "a.mp4", walking(A, 2), prepare=recorded_at(f"2026-03-0{day}T10:00:00Z"))
        empty.add(gate)
    assert len(spans(empty)) == 2


@pytest.mark.parametrize("suffix", ["mkv", "ts"])
def test_forgetting_by_date_spares_what_is_recorded_after_it(empty, gate, suffix):
    path = gate / f"2026-03-01_14-00-00.{suffix}"
    first, second, whole = recording_stages(path, walking(A, 12), [16, 26])
    path.write_bytes(first)
    empty.add(gate)
    empty.forget(empty.plan_forgetting(before="2026-03-01T14:00:08"))
    path.write_bytes(second)
    for _ in range(2):
        assert empty.add(gate).forgotten == 1
    assert path.name.encode() not in stored_bytes(empty)
    path.write_bytes(whole)
    empty.add(gate)
    assert spans(empty) == [(8, 11)] and empty.info()["forgotten"] == 0


def meddling(tmp_path, act):
    """Return an index whose model calls ``act`` at its third frame."""
    model, calls = FakeEmbedder(), iter(range(999))
    model.prepare = lambda pixels, name: (next(calls) == 2 and act(), pixels)[1]
    return PersonIndex(tmp_path / "index", model)


@pytest.mark.parametrize("suffix", CONTAINERS)
def test_a_video_cut_short_during_a_run_is_finished_once_restored(gate, tmp_path, suffix):
    path = gate / f"a.{suffix}"
    (whole,) = recording_stages(path, walking(A, 40), [])
    index = meddling(tmp_path, lambda: path.write_bytes(whole[: len(whole) // 2]))
    assert "changed while it was read" in index.add(gate).problems[0]
    assert "shorter than when it was indexed" in index.add(gate).problems[0]
    path.write_bytes(whole)
    assert not index.add(gate).problems
    assert [row["time"] for row in rows_of(index)] == list(range(40))


def test_a_video_that_was_first_seen_cut_short_is_finished_once_whole(empty, gate):
    whole = record(gate / "a.mp4", walking(A, 20), options={"movflags": "faststart"}).read_bytes()
    (gate / "a.mp4").write_bytes(whole[: len(whole) * 2 // 3])
    assert "ends early" in empty.add(gate).problems[0]
    (gate / "a.mp4").write_bytes(whole)
    assert not empty.add(gate).problems
    assert [row["time"] for row in rows_of(empty)] == list(range(20))


def test_a_video_that_grows_during_a_run_is_read_to_its_end(gate, tmp_path):
    early, whole = recording_stages(gate / "a.mkv", walking(A, 20), [31])
    (gate / "a.mkv").write_bytes(early)
    index = meddling(tmp_path, lambda: (gate / "a.mkv").write_bytes(whole))
    assert index.add(gate).problems == index.add(gate).problems == []
    assert [row["time"] for row in rows_of(index)] == list(range(20))


def test_a_video_replaced_during_a_run_gets_none_of_the_others_people(gate, tmp_path):
    other = record(tmp_path / "b.ts", walking(B, 30))
    record(gate / "a.ts", walking(A, 9))
    record(gate / "b.ts", [street(), *walking(A, 9)])
    index = meddling(tmp_path, lambda: shutil.copy(other, gate / "b.ts"))
    assert "b.ts: changed while" in index.add(gate).problems[0]
    assert spans(index, B) == []
    index.add(gate)
    assert spans(index, B) == [(0, 29)]


def test_footage_is_hashed_once_for_each_change_of_its_stamp(
    index, footage, photo, seas, monkeypatch
):
    shutil.copy(footage / "gate.mp4", footage / "copy.mp4")
    record(footage / "gone.mp4", walking(B, 2))
    index.add(footage)
    index.forget(index.plan_forgetting(footage / "gone.mp4"))
    hashed = []

    def counting(path, size):
        hashed.append(path.name)
        return fingerprints.digest_of(path, size)

    monkeypatch.setattr(memo, "digest_of", counting)
    monkeypatch.setattr(fingerprints.Fingerprint, "of", lambda path: pytest.fail(f"read {path}"))
    for expected in ([], ["copy.mp4", "gate.mp4", "gone.mp4", "pair.png"]):
        for command in [["info"], ["search", photo], ["index", footage]] * 2:
            seas(*command, "--index", index.folder.path)
        assert sorted(name for name in hashed if not name.endswith(".arrow")) == expected
        for path in footage.iterdir():
            path.chmod(0o600)


@pytest.mark.parametrize("suffix", ["mp4", "ts"])
def test_a_forgotten_blank_clip_shuts_out_nothing_that_begins_blank(empty, gate, suffix):
    (blank,) = recording_stages(gate / f"2026-03-01_10-00-00.{suffix}", [street()] * 10, [])
    empty.add(gate)
    empty.forget(empty.plan_forgetting(gate))
    later = gate / f"2026-03-09_10-00-00.{suffix}"
    recording_stages(later, [street()] * 15 + walking(A, 3), [])
    assert suffix != "ts" or later.read_bytes().startswith(blank[: len(blank) // 2])
    assert empty.add(gate).detections == 3


@pytest.mark.parametrize("forgotten", [False, True])
@pytest.mark.parametrize("name", ["a.mp4", "a.mov"])
def test_a_video_in_a_new_container_is_the_same_source(empty, gate, tmp_path, forgotten, name):
    path = record(gate / "a.mp4", walking(A, 4), prepare=recorded_at("2026-03-01T10:00:00Z"))
    empty.add(gate)
    if forgotten:
        empty.forget(empty.plan_forgetting(path))
    remux(path, tmp_path / name)
    path.unlink()
    (tmp_path / name).rename(gate / name)
    assert empty.add(gate).detections == 0
    assert [s["state"] for s in empty.info()["sources"]] == ([] if forgotten else ["present"])


def test_a_copy_neither_takes_the_originals_date_nor_hides_it_from_forgetting(empty, gate):
    original = record(gate / "2026-03-01_15-00-00.mp4", walking(A, 2))
    for folder in ("clips", "keep"):
        gate.with_name(folder).mkdir()
        shutil.copy(original, gate.with_name(folder) / "thief.mp4")
    assert [empty.add(gate.parent).moved for _ in range(2)] == [1, 0]
    (match,) = sightings(empty, A, source="clips")
    assert (match.source, match.camera, match.recorded[:13]) == (
        str(original),
        "gate",
        "2026-03-01T15",
    )
    empty.add(record(gate.with_name("keep") / "thief.mp4", walking(B, 3)))
    assert empty.plan_forgetting(gate.with_name("keep")).detections == 3
    empty.forget(empty.plan_forgetting(gate.with_name("clips")))
    assert spans(empty) == [] and b"clips" not in stored_bytes(empty)


def test_a_file_keeps_its_date_in_a_folder_named_after_another_day(empty, gate):
    empty.add(path := record(gate / "2026-03-01" / "14-00-06.mp4", walking(A, 2)))
    empty.add(path.parent.rename(gate / "2026-04-15"))
    assert empty.info()["sources"][0]["recorded"].startswith("2026-03-01T14:00:06")


def test_someone_who_stands_still_past_the_date_stays_from_then_on(empty, gate):
    empty.add(record(gate / "2026-03-01_23-59-55.mp4", [street((A, 9))] * 20, fps=1))
    empty.forget(empty.plan_forgetting(before="2026-03-02"))
    assert spans(empty) == [(5, 19)] and empty.info()["sources"][0]["detections"] == 1
