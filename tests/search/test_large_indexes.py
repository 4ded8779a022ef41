"""Searches that go by codes, on generated indexes that are treated as large ones."""

import re
import shutil
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

from benchmarks.generated import FIRST_DAY, Crowd, build_index
from benchmarks.search import Searcher
from seas_mm.search.comparison import Comparison
from seas_mm.search.scope import Scope
from tests.indexes import stored_bytes

CROWDS = {
    "tracks": (2, Crowd(128, seed=1, cameras=3, thumbnail_bytes=0)),
    "changing tracks": (1, Crowd(128, jitter=0.6, seed=2, cameras=3, thumbnail_bytes=0)),
    "single frames": (8, Crowd(128, frames=1, seed=3, cameras=3, thumbnail_bytes=0)),
}
MIDDLE = FIRST_DAY + timedelta(15)


@pytest.fixture(scope="module")
def _folders(tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp("large") for name in CROWDS}
    for name, (groups, crowd) in CROWDS.items():
        build_index(folders[name], 10 * groups, crowd.group_rows // 10, crowd, merging=False)
    return folders


@pytest.fixture
def searcher(_folders, request, monkeypatch, tmp_path):
    monkeypatch.setattr("seas_mm.search.ranking.EXACT_ROWS", 0)
    monkeypatch.setattr("seas_mm.search.ranking._MIN_BATCH", 0)
    monkeypatch.setattr("seas_mm.index.snapshot._MAX_HELD_BYTES", 0)
    name = getattr(request, "param", "tracks")
    return Searcher(shutil.copytree(_folders[name], tmp_path / "copy"), *CROWDS[name])


@pytest.mark.parametrize("searcher", CROWDS, indirect=True)
def test_codes_lead_to_the_sightings_of_an_exact_search(searcher):
    _, ids = searcher.search(0)
    for options in (
        {},
        {"camera": "gate1"},
        {"after": MIDDLE + timedelta(seconds=3), "camera": ["gate", "gate2"]},
        {"before": 4},
        {"like": ids[:2], "unlike": ids[2:4]},
        {"plain_cosine": True},
    ):
        fast, exact = (searcher.searches(4, exact=on, **options)[1] for on in (False, True))
        assert fast == exact and len(fast[0]) == 20, options


def test_few_rows_are_compared_exactly(searcher, monkeypatch):
    counts, exact = [], Comparison.exact

    def counting(self, shard, rows):
        counts.append(len(shard.tracks[rows]))
        return exact(self, shard, rows)

    monkeypatch.setattr(Comparison, "exact", counting)
    searcher.searches(5)
    assert 200 <= sum(counts) / 5 <= 0.1 * searcher.index.folder.snapshot().count


def test_dates_choose_the_rows_that_lie_between_them(searcher):
    snapshot, stream = searcher.index.folder.snapshot(), np.random.default_rng(0)
    moments = {shard: snapshot.starts[shard] + shard.times for shard in snapshot.shards}
    edges = np.concatenate([(own.min(), own.max(), own.mean()) for own in moments.values()])
    for limits in np.sort(stream.choice(edges, (40, 2))):
        after, before = (FIRST_DAY.fromtimestamp(limit) for limit in limits)
        scope = Scope(snapshot, after=after, before=before)
        for shard, own in moments.items():
            chosen = np.arange(len(shard))[scope.rows.get(shard, slice(0))]
            assert np.array_equal(chosen, np.flatnonzero((own >= limits[0]) & (own < limits[1])))


@pytest.mark.parametrize("exact", [False, True])
def test_a_search_keeps_no_detections_in_memory(searcher, exact):
    searcher.search(0, exact=exact)
    folder = re.escape(str(searcher.index.folder.path))
    mappings = rf"{folder}\S+detections\.arrow\n(?:.*\n)*?Rss: +(\d+)"
    assert set(re.findall(mappings, Path("/proc/self/smaps").read_text())) == {"0"}


def test_forgetting_leaves_none_of_the_old_runs_and_a_reader_keeps_its_rows(searcher):
    index, before = searcher.index, searcher.index.folder.snapshot()
    vectors = [shard.vectors.copy() for shard in before.shards]
    codes = [rows.codes._codes[0].tobytes() for rows in before.fitted.values()]
    assert all(code in stored_bytes(index) for code in codes[:2])
    index.forget(index.plan_forgetting(before=MIDDLE))
    left = stored_bytes(index)
    assert not any(code in left for code in codes)
    before.release()
    assert all(map(np.array_equal, vectors, (shard.vectors for shard in before.shards)))
