"""The life of an index's fitted metric."""

import shutil

import numpy as np
import pytest

from seas_mm import PersonIndex
from seas_mm.index import fitting
from tests.fakes import FakeEmbedder, colour, street, walking
from tests.indexes import record, stored_bytes


def crowd(path, people):
    """Each walks past for 4 seconds."""
    return record(path, [f for who in people for f in walking(colour(7 * who + 2), 4, 1)], fps=1)


@pytest.fixture
def fitted(empty, tmp_path):
    empty.add([crowd(tmp_path / "a/1.mp4", range(15)), crowd(tmp_path / "b/1.mp4", range(15, 20))])
    return empty


def similarities(index, people, **options):
    pictures = [street((colour(7 * who + 2), 100)) for who in people]
    return [match.similarity for match in index.search(pictures, top_k=20, **options).matches]


def test_a_small_index_keeps_the_plain_cosine(index, seas):
    assert index.info()["metric"] is None
    assert "the plain cosine" in seas("info", "--index", index.folder.path).out


@pytest.mark.parametrize("by_codes", [False, True])
@pytest.mark.parametrize("people", [[3], [3, 17]])
def test_search_gives_the_metrics_similarities(fitted, by_codes, people, monkeypatch):
    if by_codes:
        monkeypatch.setattr("seas_mm.search.ranking.EXACT_ROWS", 0)
        monkeypatch.setattr("seas_mm.search.ranking._MIN_BATCH", 0)
    snapshot, model = fitted.folder.snapshot(), FakeEmbedder()
    asked = np.array([model.detect([street((colour(7 * n + 2), 9))])[0].vectors[0] for n in people])
    vectors = np.concatenate([shard.vectors for shard in snapshot.shards])
    for metric, plain in ((snapshot.metric, False), (np.asarray, True)):
        best = (metric(vectors) @ metric(asked).T).mean(1).max()
        assert similarities(fitted, people, plain_cosine=plain)[0] == pytest.approx(best, abs=1e-5)
    assert similarities(fitted, people) != similarities(fitted, people, plain_cosine=True)


def test_it_is_refitted_as_the_index_grows_without_the_old_footage(fitted, tmp_path, seas):
    assert "from 20 tracks among 80 detections" in seas("info", "--index", fitted.folder.path).out
    shutil.rmtree(tmp_path / "a")
    fitted.add(crowd(tmp_path / "c/1.mp4", [20]))
    assert fitted.info()["metric"]["detections"] == 80 and similarities(fitted, [20])[0] > 0.9
    fitted.add(crowd(tmp_path / "c/2.mp4", [21, 22]))
    assert fitted.info()["metric"] == {"method": "tracks", "detections": 92, "tracks": 23}


def test_forgetting_leaves_the_metric_of_an_index_that_never_saw_them(fitted, checkpoint, tmp_path):
    old = fitted.folder.snapshot().metric.matrix.tobytes()
    assert old in stored_bytes(fitted)
    fitted.forget(fitted.plan_forgetting(tmp_path / "b"))
    other = PersonIndex(tmp_path / "other", checkpoint)
    other.add(tmp_path / "a")
    assert similarities(fitted, [3]) == pytest.approx(similarities(other, [3]), abs=1e-5)
    assert old[:256] not in stored_bytes(fitted)
    fitted.forget(fitted.plan_forgetting(tmp_path / "a"))
    assert fitted.info()["metric"] is None and not list(fitted.folder.path.rglob("*.arrow"))


def test_a_large_index_is_sampled_from_every_camera(fitted, monkeypatch):
    monkeypatch.setattr(fitting, "MAX_SAMPLE", 32)
    monkeypatch.setattr(fitting, "_STRETCH", 10)
    sample = fitting.sample_of(fitted.folder.snapshot())
    assert sorted(np.bincount(sample.videos)) == [10, 20]
    assert all((np.diff(sample.times[sample.videos == video]) > 0).all() for video in (0, 1))
