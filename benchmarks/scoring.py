"""Time the scorer at the benchmarks' sizes, on generated data of 1024 dimensions."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.measure import in_new_process, machine, peak_gb, timed
from seas_mm.datasets.structures import ListedGalleries, Query, Scene, Split, camera_protocols
from seas_mm.evaluation.predictions import Predictions
from seas_mm.evaluation.scoring import evaluate

DIMS = 1024


def generate(
    images: int, boxes: int, people: int, queries: int, listed: int
) -> tuple[Predictions, Split]:
    stream = np.random.default_rng(0)
    places = np.sort(stream.integers(images, size=boxes))
    identities = stream.integers(people, size=boxes)
    corners = np.tile(stream.uniform(0, 900, (boxes, 2)), 2) + np.array([0, 0, 60, 160])
    edges = np.searchsorted(places, np.arange(images + 1))
    scenes = [
        Scene(str(n), Path(), corners[a:b], identities[a:b], camera=str(n % 6))
        for n, (a, b) in enumerate(pairwise(edges))
    ]
    vectors = stream.standard_normal((boxes, DIMS), np.float32)
    vectors += 0.33 * stream.standard_normal((people, DIMS), np.float32)[identities]
    rows = stream.integers(boxes, size=queries)
    asked = [Query(places[row], corners[row], identities[row]) for row in rows]
    split = Split(scenes, asked, camera_protocols(scenes, asked))
    if listed:
        split.protocols = {f"g{listed}": _listed(split, listed, stream)}
    return Predictions(places, corners, np.ones(boxes), vectors, vectors[rows]), split


def _listed(split: Split, size: int, stream: np.random.Generator) -> ListedGalleries:
    count, images = len(split.queries), len(split.scenes)
    listed, places, boxes = np.empty((count, size), np.int32), [], []
    for row in range(count):
        gallery = split.protocols["all"].gallery(row)
        others = np.setdiff1d(np.flatnonzero(gallery.scenes), gallery.target_scenes)
        listed[row] = np.concatenate([gallery.target_scenes, stream.permutation(others)])[:size]
        places += [(row, column) for column in range(gallery.target_count)]
        boxes += list(gallery.target_boxes)
    rows, columns = np.array(places).T
    return ListedGalleries(
        range(count), split.queries, images, listed, rows, columns, np.array(boxes)
    )


def measure(*sizes: int) -> str:
    predictions, split = generate(*sizes)
    seconds, evaluation = timed(lambda: evaluate(predictions, split))
    precision = (next(iter(evaluation.figures.values())) or {})["mAP"]
    queries = predictions.query_embeddings.nbytes / 1e9
    return (
        f"{seconds:5.1f} s, peak {peak_gb():.2f} GB (queries {queries:.2f} GB), mAP {precision:.2f}"
    )


def main() -> None:
    print(machine())
    for name, sizes in {
        "PRW, three galleries": (6112, 30_000, 700, 2057, 0),
        "the same, 10x queries": (6112, 30_000, 700, 20_570, 0),
        "CUHK-SYSU G4000": (6978, 45_000, 15_000, 2900, 4000),
    }.items():
        print(f"{name:<24}{in_new_process(measure, *sizes)}")


if __name__ == "__main__":
    main()
