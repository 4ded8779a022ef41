"""format2.tar.gz is an index that the last release of format 2 made with the fake model.

Sixteen people pass two cameras. found.json holds that release's answers to a search for one.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from seas_mm import PersonIndex
from seas_mm.index.codes import Codes
from seas_mm.index.runs import Runs
from tests.fakes import colour, street, walking
from tests.indexes import record, rows_of

PERSON = street((colour(23), 100))


@pytest.fixture
def old(checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr("seas_mm.search.ranking.EXACT_ROWS", 0)
    monkeypatch.setattr("seas_mm.search.ranking._MIN_BATCH", 0)
    with tarfile.open(Path(__file__).with_name("format2.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "index"


def found(index, **options):
    return {m.id: m.similarity for m in index.search(PERSON, top_k=5, **options).matches}


def kinds_of_codes(index):
    return {type(rows.codes) for rows in index.folder.snapshot().fitted.values()}


@pytest.mark.parametrize("exact", [False, True])
def test_it_gives_the_same_answers_and_needs_no_writing(old, tmp_path, exact):
    def files():
        paths = (path for path in old.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in paths if path.name != "stamps.sqlite"}

    before, index = files(), PersonIndex(old)
    for metric, answer in json.loads((tmp_path / "found.json").read_text()).items():
        now = found(index, exact=exact, plain_cosine=metric == "plain")
        assert list(now) == list(answer) and now == pytest.approx(answer, abs=1e-5)
    assert (index.info()["format_version"], index.info()["detections"]) == (2, 64)
    assert len(index.browse().matches) == 16 and files() == before


def test_new_parts_have_runs_and_a_fit_gives_them_to_all(old, tmp_path):
    index = PersonIndex(old)
    before = rows_of(index)
    index.add(record(tmp_path / "hall/2026-03-03_12-00-00.mp4", walking(colour(23), 4, 1), fps=1))
    assert kinds_of_codes(index) == {Codes, Runs} and index.info()["format_version"] == 3
    assert found(index) == pytest.approx(found(index, exact=True), abs=1e-5)
    assert sum(similarity > 0.9 for similarity in found(index).values()) == 2
    index.forget(index.plan_forgetting(tmp_path / "hall"))
    assert kinds_of_codes(index) == {Runs} and rows_of(index) == before


def test_a_migration_to_format_2_that_was_killed_at_its_end_is_finished(old):
    shutil.move(old / "tables", old / "tables.ready")
    assert PersonIndex(old).info()["detections"] == 64
