"""`seas index --rebuild` moves an index to another model."""

import io
import shutil
from dataclasses import replace

import pytest

from seas_mm import InputError, PersonIndex
from seas_mm.index.manifest import Calibration
from seas_mm.search.cases import KEPT, Case, Cases
from seas_mm.web.desk import Desk
from tests.fakes import A, B, FakeEmbedder, street, walking
from tests.indexes import in_new_process, record, rows_of, sightings


@pytest.fixture
def other(checkpoint, tmp_path):
    FakeEmbedder(seed=1).save(tmp_path / "other.pth")
    return tmp_path / "other.pth"


def command(index, model, *more):
    return "index", "--rebuild", "--index", index.folder.path, "--checkpoint", model, *more


def reopened(index):
    return PersonIndex(index.folder.path)


def without_ids(index):
    return sorted(str(row | {"id": 0, "track": 0}) for row in rows_of(index))


def sampled(index):
    return {(row["time"], row["until"]) for row in rows_of(index)}, index.info()["sources"]


def test_the_result_is_that_of_indexing_anew(site, cameras, other, tmp_path, seas):
    site.add(cameras / "hall", camera="Lobby", start="2025-01-01T08:00")
    before = site.folder.snapshot().sources
    assert "new ids" in seas(*command(site, other)).out
    (fresh := PersonIndex(tmp_path / "fresh", other)).add(cameras)
    index = reopened(site)
    assert without_ids(index) == without_ids(fresh) != []
    assert len(sightings(index, A)) == len(sightings(fresh, A)) == 2  # joined across two files
    after = index.folder.snapshot().sources
    assert {id: s._replace(links=()) for id, s in after.items()} == {
        id: s._replace(links=()) for id, s in before.items()
    }
    assert index.add(cameras).known == 4 and index.folder.manifest().model_name == "other.pth"
    assert "already" in seas(*command(site, other)).out
    assert {path.name for path in index.folder.path.iterdir()} <= {
        path.name for path in fresh.folder.path.iterdir()
    }


@pytest.mark.parametrize("options", [{"fps": 2}, {"skip_unchanged": False}, {"keyframes": True}])
def test_each_source_is_sampled_as_before(empty, footage, other, options, seas):
    empty.add(footage, **options)
    before = sampled(empty)
    seas(*command(empty, other))
    assert sampled(reopened(empty)) == before


def test_forgotten_footage_stays_forgotten(index, footage, other, seas):
    index.forget(index.plan_forgetting(footage / "pair.png"))
    index.forget(index.plan_forgetting(before="2026-03-01T12:00:08Z"))
    seas(*command(index, other))
    index = reopened(index)
    assert index.add(footage).forgotten == 1
    assert min(row["time"] for row in rows_of(index)) == 10 and len(sightings(index, A)) == 1


def test_losses_are_listed_and_need_consent(site, seen, cameras, other, seas, monkeypatch):
    Cases(site.folder).add(Case(name="red coat", origin=seen.c, marks={seen.c: KEPT}))
    with site.folder.writing() as committer:
        snapshot = site.folder.snapshot()
        found = Calibration(0.1, 0.5, 0.5, 1, 20, snapshot.state.commit, snapshot.fitted_at)
        committer.manifest = replace(committer.manifest, calibration=found)
        committer.commit()
    away = (cameras / "yard").rename(cameras.parent / "away")
    before = rows_of(site)
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    printed = seas(*command(site, other), status=1)
    assert all(word in printed.out for word in ("yard", "red coat", "threshold"))
    assert rows_of(site) == before and len(Cases(site.folder).all()) == 1

    seas(*command(site, other, "--yes"))
    index = reopened(site)
    assert len(sightings(index, A)) == 1 and not Cases(index.folder).all()
    assert index.folder.manifest().calibration is None
    away.rename(cameras / "yard")
    assert index.add(cameras).files == 1 and len(sightings(index, A)) == 2


def test_a_copy_stands_in_for_missing_footage(index, footage, other, tmp_path, seas):
    index.add(shutil.copytree(footage, tmp_path / "backup"))
    count = index.folder.snapshot().count
    shutil.rmtree(footage)
    seas(*command(index, other))
    assert reopened(index).folder.snapshot().count == count


def test_an_old_id_names_nobody(site, seen, other, seas):
    seas(*command(site, other))
    with pytest.raises(InputError, match=seen.b):
        reopened(site).search(like=seen.b)


def test_an_open_page_goes_on_with_the_new_model(index, other, tmp_path, seas):
    desk = Desk(reopened(index), tmp_path)
    (still,) = (s for s in index.folder.snapshot().sources.values() if s.fps is None)
    case = desk.choose(desk.from_source(still.id, None).id, [40, 40, 68, 112], False)
    stale = desk.embedded(case)
    seas(*command(index, other))
    with pytest.raises(InputError, match="rebuilt"):
        desk.rank(case, stale, 5)
    assert desk.rank(case, desk.embedded(case), 5).matches[1].similarity > 0.8


def test_a_file_that_fails_keeps_the_old_index(index, other, refused, seas, monkeypatch):
    before = rows_of(index)
    with monkeypatch.context() as patch:
        patch.setattr("seas_mm.ingest.pipeline.read_image", lambda path: 1 / 0)
        assert "pair.png: could not be read as far" in seas(*command(index, other), status=1).err
    assert rows_of(reopened(index)) == before and sightings(reopened(index), B)
    report = index.rebuild(index.plan_rebuilding(), other)
    assert report.frames == 1 and len(sightings(index, B)) == 2


def test_a_model_that_finds_nobody_keeps_the_old_index(index, other, seas, monkeypatch):
    before, detect = rows_of(index), FakeEmbedder.detect
    monkeypatch.setattr(
        FakeEmbedder, "detect", lambda self, frames: detect(self, [0 * one for one in frames])
    )
    assert "other.pth: finds nobody" in seas(*command(index, other), status=1).err
    assert rows_of(reopened(index)) == before and reopened(index).model.seed == 0


def test_overwritten_footage_is_not_said_to_be_pending(index, footage, other, seas):
    record(footage / "gate.mp4", walking(A, 3))
    index.add(footage)
    seas(*command(index, other, "--yes"))
    assert not any("partly" in note for note in reopened(index).search(street((A, 50))).notes)


def test_forgetting_also_takes_an_unfinished_rebuild(index, footage, other, seas, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("seas_mm.ingest.pipeline.read_image", lambda path: 1 / 0)
        seas(*command(index, other), status=1)
    index.forget(index.plan_forgetting(footage / "gate.mp4"))
    assert not any(b"gate.mp4" in path.read_bytes() for path in index.folder.path.rglob("*.*"))


@pytest.mark.parametrize("moves", range(3, 10))
def test_a_kill_leaves_the_old_index_or_the_new(index, other, moves, seas):
    kill = f"""
from pathlib import Path
count = 0
def counted(move):
    def run(*args):
        global count
        result, count = move(*args), count + 1
        if count == {moves}:
            os._exit(9)
        return result
    return run
Path.rename, Path.replace = counted(Path.rename), counted(Path.replace)
"""
    in_new_process(kill, *command(index, other), status=9)
    assert len(sightings(reopened(index), A)) == 2
    seas(*command(index, other))
    assert reopened(index).model.seed == 1 and len(sightings(reopened(index), A)) == 2
    assert not list(index.folder.path.glob("seas-rebuild*"))


def test_mistakes_are_refused(index, other, footage, refused, tmp_path):
    assert "leave out PATH" in refused(*command(index, other, footage))
    assert "leave out --fps" in refused(*command(index, other, "--fps", 2))
    assert "new model" in refused("index", "--rebuild", "--index", index.folder.path)
    assert "no index here" in refused(
        "index", "--rebuild", "--index", tmp_path / "x", "--checkpoint", other
    )
    assert "--rebuild" in refused(
        "index", footage, "--index", index.folder.path, "--checkpoint", other
    )
    plan = index.plan_rebuilding()
    index.forget(index.plan_forgetting(footage / "pair.png"))
    with pytest.raises(InputError, match="changed meanwhile"):
        index.rebuild(plan, other)
