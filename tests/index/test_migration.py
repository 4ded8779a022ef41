"""format1.tar.gz is an index that release 0.1.0 made with the fake model, and its footage.

gone.png and gone.mkv are forgotten, as are door.mp4's first 2 seconds. Both MKV files were still
being recorded. One more row was left by a killed run.
"""

import json
import os
import shutil
import signal
import tarfile
import time
from pathlib import Path

import lancedb
import pyarrow as pa
import pytest

from seas_mm import InputError, PersonIndex
from seas_mm.footage.fingerprints import veiled
from tests.fakes import A, B, C, FakeEmbedder, street, walking
from tests.indexes import in_new_process, record, rows_of, sightings

MADE_IN, DETECTIONS = "/srv/cameras", 18
KILLED_AT_A_STEP = """
from seas_mm.index import format1
steps = iter(range(10**6))
def die(event, args):
    changes = event in ("os.rename", "os.remove", "os.rmdir") and "stamps" not in str(args)
    if changes and next(steps) == {step}:
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(die)
"""


@pytest.fixture
def old(checkpoint, tmp_path):
    """The index, with its paths turned to where the footage now lies."""
    with tarfile.open(Path(__file__).with_name("format1.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    sources, cameras = table(tmp_path / "index", "sources"), tmp_path / "cameras"
    hashes = {veiled(f"{MADE_IN}/{f.name}"): veiled(f) for f in cameras.glob("gone.*")}
    rows = sources.to_arrow().to_pylist()
    for row in rows:
        path = os.fsdecode(row["path"])
        row["path"] = os.fsencode(hashes.get(path) or path.replace(MADE_IN, str(cameras)))
    sources.add(pa.Table.from_pylist(rows, sources.schema), mode="overwrite")
    return tmp_path / "index"


def table(index, name):
    return lancedb.connect(next(index.glob("tables-*"))).open_table(name)


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in paths}


def test_vectors_threshold_and_forgotten_sources_come_along(old, tmp_path):
    columns = "source", "track", "time", "until", "box", "score", "vector", "thumbnail"
    before = [row for row in table(old, "detections").to_arrow().to_pylist() if row["commit"] == 1]
    index = PersonIndex(old)
    both = ([[row[name] for name in columns] for row in rows] for rows in (before, rows_of(index)))
    assert sorted(next(both), key=str) == sorted(next(both), key=str) and len(before) == DETECTIONS
    assert json.loads((old / "index.json").read_text())["format_version"] == 3
    assert not list(old.glob("tables?*"))
    result = index.search(street((A, 100)))
    assert (result.found, result.threshold, result.false_match_rate) == (True, 0.7, 0.05)
    report = index.add(tmp_path / "cameras")
    assert (report.frames, report.forgotten, report.known, report.problems) == (0, 2, 5, [])
    assert [match.start for match in sightings(index, B, source="door.mp4")] == [2]


def test_it_can_be_rebuilt_at_once(old, tmp_path, seas):
    FakeEmbedder(seed=1).save(other := tmp_path / "other.pth")
    seas("index", "--rebuild", "--index", old, "--checkpoint", other, "--yes")
    index = PersonIndex(old)
    assert (index.model.seed, len(rows_of(index))) == (1, DETECTIONS)
    assert index.add(tmp_path / "cameras").forgotten == 2


@pytest.mark.parametrize("plugged_in", [True, False])
def test_cameras_dates_and_longer_sightings_are_gained(old, tmp_path, plugged_in):
    if not plugged_in:
        shutil.rmtree(tmp_path / "cameras")
    index = PersonIndex(old)
    (match,) = sightings(index, A)
    assert match.camera == "gate"
    assert (match.first_seen[:19], match.last_seen[:19]) == (
        "2026-03-01T14:00:00",
        "2026-03-01T14:00:07",
    )
    origins = {Path(s["path"]).name: s["dated_by"] for s in index.info()["sources"]}
    assert (origins["door.mp4"], origins["14-00-00.mp4"]) == ("creation_time", "path")


@pytest.mark.parametrize("seen_again_first", [True, False])
def test_files_that_were_being_recorded_are_known_when_finished(old, tmp_path, seen_again_first):
    if seen_again_first:
        PersonIndex(old).add(tmp_path / "cameras")
    shutil.copytree(tmp_path / "finished", tmp_path / "cameras", dirs_exist_ok=True)
    index = PersonIndex(old)
    report = index.add(tmp_path / "cameras")
    assert (report.forgotten, report.overwritten, report.detections) == (2, 0, 4)
    assert [(m.start, m.end) for m in sightings(index, C, source="live.mkv")] == [(0, 7)]


def test_a_new_recording_under_a_forgotten_name_is_indexed(old, tmp_path):
    record(tmp_path / "cameras" / "gone.mkv", walking(A, 12))
    assert PersonIndex(old).add(tmp_path / "cameras").detections == 12


def test_a_recorder_that_uses_both_names_again_loses_no_footage(old, tmp_path):
    for name, who in (("gone.mkv", A), ("live.mkv", B)):
        path = tmp_path / "cameras" / name
        size = path.stat().st_size
        content = record(path, walking(who, 12)).read_bytes()
        assert len(content) > size
        os.utime(path, (time.time() + 60,) * 2)  # it began after the index's last write
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("seas_mm.index.recognition.paused_at", lambda *_: True)
        assert PersonIndex(old).add(tmp_path / "cameras").detections == 24


@pytest.mark.parametrize(
    "harm", [{"model": "1" * 64}, {"model": ""}, {"scale": [257, 128]}, {"scale": "x"}]
)
def test_a_manifest_that_its_model_does_not_bear_out_is_worked_out_anew(old, harm):
    (old / "index.json").write_text(json.dumps(json.loads((old / "index.json").read_text()) | harm))
    assert len(sightings(PersonIndex(old), A)) == 1


@pytest.mark.parametrize("step", [0, 1, 2, 3, 4, 9])
def test_a_killed_migration_loses_nothing(old, step):
    killed = KILLED_AT_A_STEP.format(step=step)
    in_new_process(killed, "info", "--index", old, status=-signal.SIGKILL)
    index = PersonIndex(old)
    info = index.info()
    assert (info["detections"], info["forgotten"]) == (DETECTIONS, 2)
    assert info["calibration"]["holds"]
    index.forget(index.plan_forgetting("pair.png"))
    assert not list(old.glob("tables?*"))


def test_the_identity_gains_the_architecture_of_the_indexs_own_model(old):
    other = FakeEmbedder()
    other.identity = other.identity.replace("blocks", "circles")
    assert "-" not in PersonIndex(old).info()["model"]
    with pytest.raises(InputError, match="not the model"):
        PersonIndex(old, other).search(street((A, 100)))
    assert PersonIndex(old).info()["model"] == FakeEmbedder().identity


@pytest.mark.parametrize("left", [None, "", '{"format_version": 1, "generation": 7}'])
def test_a_lost_manifest_is_worked_out_from_the_footage(old, checkpoint, seas, tmp_path, left):
    (old / "index.json").unlink() if left is None else (old / "index.json").write_text(left)
    seas("index", tmp_path / "cameras", "--index", old, "--checkpoint", checkpoint)
    info = PersonIndex(old).info()
    assert (info["detections"], info["forgotten"], info["calibration"]) == (DETECTIONS, 2, None)


@pytest.mark.parametrize("doubt", ["scale", "no footage", "two generations", "damaged"])
def test_in_doubt_nothing_is_changed(old, checkpoint, refused, photo, tmp_path, doubt):
    (old / "index.json").unlink()
    (tables,) = old.glob("tables-*")
    if doubt == "no footage":
        shutil.rmtree(tmp_path / "cameras")
    if doubt == "two generations":
        shutil.copytree(tables, old / "tables-9")
    if doubt == "damaged":
        for path in tables.glob("detections.lance/data/*"):
            path.write_bytes(b"junk")
    before, scale = files(old), ("--scale", 512, 256) if doubt == "scale" else ()
    line = refused("index", photo, "--index", old, "--checkpoint", checkpoint, *scale)
    assert "damaged" in line and files(old) == before


def test_an_old_index_restored_over_a_new_one_deletes_neither(old, tmp_path):
    backup = shutil.copytree(old, tmp_path / "backup")
    PersonIndex(old)
    shutil.copytree(backup, old, dirs_exist_ok=True)
    with pytest.raises(InputError, match="holds two indexes"):
        PersonIndex(old)
