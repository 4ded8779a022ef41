"""Find people on other cameras: Market-200, the 200 lowest-numbered test people of Market-1501.

The query's person is left out on the query's camera. ``--tuning`` takes training people instead.
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seas_mm.evaluation.fitted_metric import Sample, fit_metric
from seas_mm.evaluation.ranking import average_precision
from seas_mm.images import read_image
from seas_mm.inference.embedder import Embedder, ModelConfig, NamedModel, load_embedder
from seas_mm.limits import MODELS

PEOPLE, FPS, GAP = 200, 25, 3.0


class Crop(NamedTuple):
    path: Path
    person: int
    camera: int
    sequence: int
    frame: int


def crops_in(folder: Path) -> list[Crop]:
    named = ((p, re.match(r"(\d+)_c(\d)s(\d)_(\d+)", p.name)) for p in sorted(folder.glob("*.jpg")))
    return [Crop(p, *map(int, name.groups())) for p, name in named if name and int(name[1])]


def protocol(root: Path, is_tuning: bool) -> tuple[list[Crop], list[Crop]]:
    """Return the queries and the gallery."""
    gallery = crops_in(root / ("bounding_box_train" if is_tuning else "bounding_box_test"))
    last_on_camera = {(crop.person, crop.camera): crop for crop in gallery}
    queries = list(last_on_camera.values()) if is_tuning else crops_in(root / "query")
    people = sorted({crop.person for crop in queries})[:PEOPLE]
    return [q for q in queries if q.person in people], [g for g in gallery if g.person in people]


def embedded(model: Embedder, crops: list[Crop], as_queries: bool) -> np.ndarray:
    """A query goes the way of a cut-out in ``seas search``. A gallery's crop is a detection."""
    vectors = []
    for crop in crops:
        pixels = read_image(crop.path)
        whole = np.array([0, 0, *pixels.shape[1::-1]])
        if as_queries:
            vectors.append(model.embed_crop(pixels, whole, len(pixels)))
        else:
            vectors.append(model.embed_boxes(model.prepare(pixels, ""), whole[None])[0])
    return np.array(vectors)


def sample_of(gallery: list[Crop], vectors: np.ndarray) -> Sample:
    """Make a video of each person on each camera. This stands in for the tracker."""
    videos: dict[tuple[int, ...], int] = defaultdict(lambda: len(videos))
    numbers = np.array([videos[crop.person, crop.camera, crop.sequence] for crop in gallery])
    times, count = np.array([crop.frame / FPS for crop in gallery]), len(gallery)
    return Sample(
        vectors, np.tile([0, 0, 64, 128], (count, 1)), numbers, times, np.full(count, GAP)
    )


def figures(queries: list[Crop], gallery: list[Crop], similarities: np.ndarray) -> str:
    people, cameras = np.array([(crop.person, crop.camera) for crop in gallery]).T
    scores = []
    for query, row in zip(queries, similarities, strict=True):
        counted = (people != query.person) | (cameras != query.camera)
        if (right := (people == query.person)[counted]).any():
            row = row[counted]
            scores.append((average_precision(row[right], row), right[row.argmax()]))
    return "mAP {:.1f}, top-1 {:.1f}".format(*100 * np.mean(scores, 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("market", type=Path, help="the folder with query/ and bounding_box_test/")
    parser.add_argument("models", nargs="+", help="openvino, detr, or two-step configs")
    parser.add_argument("--tuning", action="store_true")
    args = parser.parse_args()
    queries, gallery = protocol(args.market, args.tuning)
    print(f"{len(queries)} queries against {len(gallery)} crops")
    for name in args.models:
        model = load_embedder(NamedModel(name) if name in MODELS else ModelConfig(name))
        asked, known = embedded(model, queries, True), embedded(model, gallery, False)
        print(f"{name}, plain cosine: {figures(queries, gallery, asked @ known.T)}")
        if metric := fit_metric(sample_of(gallery, known)):
            fitted = figures(queries, gallery, metric(asked) @ metric(known).T)
            print(f"{name}, fitted metric: {fitted}", flush=True)


if __name__ == "__main__":
    main()
