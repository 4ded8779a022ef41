"""Time warm searches in a large generated index, and compare them with exact ones."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.measure import in_new_process, machine, peak_gb, timed
from seas_mm.evaluation.ranking import unit
from seas_mm.index.catalog import Source
from seas_mm.index.store import Store
from seas_mm.search import ranking

DIMS, VISITS, FRAMES, PEOPLE_IN_A_VIDEO, TOP = 1024, 5, 10, 100, 20
_ROWS = PEOPLE_IN_A_VIDEO * VISITS * FRAMES


def _directions(stream: np.random.Generator, count: int, decay: float) -> np.ndarray:
    """Return unit vectors whose variance falls as rank ** -decay, along random axes."""
    spread = np.arange(1, DIMS + 1, dtype=np.float32) ** (-decay / 2)
    spectrum = stream.standard_normal((count, DIMS), np.float32) * spread
    return unit(np.fft.irfft(spectrum[:, ::2] + 1j * spectrum[:, 1::2], DIMS))


def _people(video: int, decay: float) -> np.ndarray:
    return _directions(np.random.default_rng([0, video]), PEOPLE_IN_A_VIDEO, decay)


def _seen_again(
    vectors: np.ndarray, change: float, stream: np.random.Generator, decay: float
) -> np.ndarray:
    return unit(vectors + change * _directions(stream, len(vectors), decay))


def _videos(count: int, decay: float) -> Iterator[pa.Table]:
    """Each person pays several visits, alike by about 0.7, of frames alike by about 0.95."""
    for video in range(count):
        stream = np.random.default_rng([1, video])
        visits = _seen_again(_people(video, decay).repeat(VISITS, 0), 0.65, stream, decay)
        vectors = _seen_again(visits.repeat(FRAMES, 0), 0.23, stream, decay)
        numbers = np.arange(_ROWS)
        yield pa.table(
            {
                "source": [f"{video:032x}"] * _ROWS,
                "track": (video * _ROWS + numbers) // FRAMES,
                "time": numbers * 1.0,
                "until": numbers * 1.0,
                "recorded": numbers * 1.0,
                "box": pa.FixedSizeListArray.from_arrays(np.ones(_ROWS * 4, np.float32), 4),
                "score": np.ones(_ROWS, np.float32),
                "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), DIMS),
                "thumbnail": [stream.bytes(2500) for _ in numbers],
            }
        )


def build(folder: Path, videos: int, decay: float) -> str:
    store = Store.create(folder, DIMS)
    sources = [Source(f"{n:032x}", "", 0, f"{n}.mp4", fps=1, resume_at=None) for n in range(videos)]
    store.commit(_videos(videos, decay), sources)
    seconds, _ = timed(store.update_ann)
    return f"{store.count():,} vectors; ANN index built in {seconds:.0f} s, peak {peak_gb():.2f} GB"


def measure(folder: Path, videos: int, decay: float) -> str:
    store, stream = Store(folder), np.random.default_rng(2)
    people = np.array(
        [_people(n, decay)[n % PEOPLE_IN_A_VIDEO] for n in stream.integers(videos, size=300)]
    )
    warm_up, queries = np.split(_seen_again(people, 0.65, stream, decay), [200])

    def search(query: np.ndarray) -> list[float]:
        matches = ranking.search(store, query, TOP, ranking.Scope(), None).matches
        return [match.similarity for match in matches]

    for query in warm_up:
        search(query)
    seconds, sightings = zip(*(timed(lambda q=q: search(q)) for q in queries), strict=True)  # type: ignore[misc]
    hits = [[hit["similarity"] for hit in store.nearest(q, TOP, None, False)] for q in queries]
    peak = peak_gb()
    parts = (
        b["vector"].flatten().to_numpy().reshape(-1, DIMS) for b in store.batches(None, ["vector"])
    )
    exact = np.concatenate([part @ queries.T for part in parts])

    def recall(found: object, similarities: np.ndarray) -> float:
        bar = np.partition(similarities, -TOP, axis=0)[-TOP]
        return float(np.mean(np.array(found) >= bar[:, None] - 1e-5))

    of_tracks = exact.reshape(-1, FRAMES, len(queries)).max(1)
    median, slow = np.percentile(seconds, [50, 95]) * 1000
    return (
        f"{TOP} sightings in {median:.0f} ms (95%: {slow:.0f} ms), peak {peak:.2f} GB; "
        f"recall@{TOP} {recall(hits, exact):.3f} of vectors, "
        f"{recall(sightings, of_tracks):.3f} of sightings"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vectors", type=int, default=1_000_000)
    parser.add_argument("--decay", type=float, default=1.0, help="0: strangers share nothing")
    args = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        for stage in (build, measure):
            print(
                in_new_process(stage, Path(folder), args.vectors // _ROWS, args.decay), flush=True
            )


if __name__ == "__main__":
    main()
