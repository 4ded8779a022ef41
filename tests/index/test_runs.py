import numpy as np
import pytest

from benchmarks.generated import Crowd
from seas_mm.evaluation.ranking import unit
from seas_mm.index.ceilings import EVERY_ROW, Probe
from seas_mm.index.runs import Runs, run_arrays


def walkers(frames, jitter, dims=256):
    """Return vectors and tracks in the order of time, so that the tracks are mixed."""
    vectors = Crowd(dims, 0.0, frames, jitter, seed=frames).detections(0)
    order = np.argsort(np.arange(len(vectors)) % frames, kind="stable")
    return vectors[order], order // frames


@pytest.mark.parametrize(
    ("frames", "jitter", "per_track"), [(1, 0.2, 1), (10, 0.2, 1), (33, 0.2, 3), (7, 3.0, 7)]
)
def test_a_run_is_a_stretch_of_one_track_whose_rows_are_alike(frames, jitter, per_track):
    vectors, tracks = walkers(frames, jitter)
    runs = run_arrays(vectors, tracks)["run"][np.argsort(tracks, kind="stable")].reshape(-1, frames)
    assert ((np.diff(runs) != 0).sum(1) == per_track - 1).all()
    assert len(np.unique(runs)) == per_track * len(runs)


@pytest.mark.parametrize("dims", [8, 32, 256])
@pytest.mark.parametrize("jitter", [0.0, 0.2, 0.6, 1.0])
def test_ceilings_hold_for_strangers_and_for_a_rows_own_picture(jitter, dims):
    vectors, tracks = walkers(6, jitter, dims)
    arrays, stream = run_arrays(vectors, tracks), np.random.default_rng(0)
    runs, exceeded = Runs(arrays), []
    for row in stream.integers(len(vectors), size=20):
        ceilings = runs.ceilings(Probe(0.7 * vectors[row]), EVERY_ROW).values[arrays["run"]]
        similarities = vectors @ (0.7 * vectors[row])
        assert ceilings[row] >= similarities[row]
        exceeded.append((similarities > ceilings)[similarities > 0].mean())
        assert dims < 256 or np.median(ceilings - similarities) < 0.12
    assert np.mean(exceeded) < 0.003


def test_only_the_rows_asked_for_come_back_each_under_its_run():
    vectors, tracks = walkers(10, 0.2)
    runs, probe = Runs(run_arrays(vectors, tracks)), Probe(vectors[0])
    rows = np.flatnonzero((tracks % 3 == 0) & (np.arange(len(tracks)) > 2000))
    ceilings = runs.ceilings(probe, rows)
    assert np.array_equal(ceilings.rows_under(np.arange(len(ceilings.values))), rows)
    assert np.array_equal(
        ceilings.rows_under(ceilings.values.argmax(keepdims=True)), rows[tracks[rows] == 0]
    )


def test_vectors_that_cancel_out_or_are_zero_have_ceilings():
    vectors = np.vstack([np.eye(8)[[0]], -np.eye(8)[[0]], np.zeros((2, 8))]).astype(np.float32)
    arrays = run_arrays(vectors, np.array([5, 5, 6, 6]))
    for query in (unit(np.ones((1, 8)))[0], np.zeros(8, np.float32)):
        ceilings = Runs(arrays).ceilings(Probe(query), EVERY_ROW).values[arrays["run"]]
        assert (ceilings >= vectors @ query).all()
