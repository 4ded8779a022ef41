"""Find the similarity that a search for an absent person exceeds with a stated chance.

Labelled people are searched for in the index itself, so the threshold fits its size and content.
Where their labelled frames are indexed, their own detections are left out, making them absent.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from seas_mm.boxes import iou, mostly_shared
from seas_mm.datasets.structures import UNKNOWN, Split
from seas_mm.errors import InputError
from seas_mm.footage.fingerprints import digest_of, size_in, stamp_of
from seas_mm.images import read_image
from seas_mm.index.manifest import Calibration
from seas_mm.index.snapshot import Snapshot
from seas_mm.inference.embedder import Embedder
from seas_mm.limits import check_rate
from seas_mm.search.query import usual_height

_PICTURES_PER_PERSON = 3


def check_support(rate: float, people: int) -> None:
    """Refuse a rate that so many people cannot vouch for."""
    check_rate(rate)
    if people < (needed := math.ceil(1 / rate - 1e-9) - 1):
        lowest = math.ceil(1000 / (people + 1)) / 1000
        raise InputError(
            f"a rate of {rate:g} needs {needed} labelled people, but there are {people}, "
            f"which support {lowest:g} or more"
        )


def threshold_for(best: np.ndarray, people: np.ndarray, rate: float) -> float:
    """Return the lowest threshold for ``rate``, from each absent query's best similarity.

    This is conformal risk control. One person's queries are alike, so each person counts once, and
    one more person is assumed to fail.
    """
    _, person, counts = np.unique(people, return_inverse=True, return_counts=True)
    check_support(rate, len(counts))
    order = np.argsort(-best)
    allowed = rate * (len(counts) + 1) - 1
    failures = np.cumsum(1 / counts[person[order]])
    return float(best[order[np.searchsorted(failures, allowed + 1e-9)]])


def calibrate(
    snapshot: Snapshot, model: Embedder, split: Split, rate: float, progress: bool
) -> Calibration:
    """Calibrate on the labelled people of ``split``, whom the model must not have trained on."""
    check_support(rate, len(split.people))
    people, boxes, vectors = _probes(split, model, usual_height(snapshot), progress)
    best, best_boxes, cosines = best_strangers(
        snapshot, split, np.tile(people, 2), np.concatenate(vectors)
    )
    in_scene, as_crop = np.split(best, 2)
    # The same person in the same place: another copy of the labelled footage, whose labels are
    # unknown here.
    itself = (iou(boxes, best_boxes[: len(boxes)]) > 0.7) & (cosines[: len(boxes)] > 0.9)
    if itself.mean() > 0.25:
        raise InputError(
            "the labelled people seem to be in the index, in other files than the labelled ones, "
            "so they cannot stand for absent people; calibrate on footage of other people"
        )
    thresholds = (threshold_for(x, people, rate) for x in (in_scene, as_crop))
    facts = snapshot.count, len(split.people), snapshot.state.commit, snapshot.fitted_at
    return Calibration(rate, next(thresholds), next(thresholds), *facts)


def _probes(
    split: Split, model: Embedder, height: float, progress: bool
) -> tuple[np.ndarray, np.ndarray, Sequence[np.ndarray]]:
    """Return identities, boxes, and vectors both within their scenes and as crops."""
    places = defaultdict(list)
    for index, scene in enumerate(split.scenes):
        for person, box in zip(
            scene.identities[~scene.ignored], scene.boxes[~scene.ignored], strict=True
        ):
            if person != UNKNOWN:
                places[person].append((index, person, box))
    chosen = [
        seen[int((part + 0.5) * len(seen) / min(len(seen), _PICTURES_PER_PERSON))]
        for seen in places.values()
        for part in range(min(len(seen), _PICTURES_PER_PERSON))
    ]
    in_scene, as_crop = [], []
    for index, _, box in tqdm(chosen, unit="query", disable=not progress):
        pixels = read_image(split.scenes[index].path)
        in_scene.append(
            model.embed_boxes(model.prepare(pixels, str(split.scenes[index].path)), box[None])[0]
        )
        x1, y1, x2, y2 = (box.clip(0) + np.array([0, 0, 0.999, 0.999])).astype(int)
        crop = pixels[y1:y2, x1:x2]
        as_crop.append(model.embed_crop(crop, np.array([0, 0, *crop.shape[1::-1]]), height))
    _, people, boxes = zip(*chosen, strict=True)
    return np.array(people), np.array(boxes), (np.array(in_scene), np.array(as_crop))


def best_strangers(
    snapshot: Snapshot, split: Split, people: np.ndarray, vectors: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each probe's best similarity to anyone else, and that one's box and plain cosine."""
    ids = {source.digest: source.id for source in snapshot.sources.values()}
    labelled = {ids.get(digest_of(s.path, size_in(stamp_of(s.path)))): s for s in split.scenes}
    best, best_boxes = np.full(len(vectors), -1.0), np.zeros((len(vectors), 4))
    cosines, in_metric = best.copy(), snapshot.metric or np.asarray
    probes = in_metric(vectors)
    for shard in snapshot.shards:
        boxes, similarity = shard.boxes, probes @ in_metric(shard.vectors).T
        for source in shard.spans.keys() & labelled.keys():
            scene, span = labelled[source], shard.spans[source]
            for column in range(span.start, span.stop):
                shown = scene.identities[mostly_shared(scene.boxes, boxes[column])]
                similarity[np.isin(people, shown), column] = -1
        better = similarity.max(1) > best
        rows = similarity.argmax(1)[better]
        best[better], best_boxes[better] = similarity.max(1)[better], boxes[rows]
        cosines[better] = (vectors[better] * shard.vectors[rows]).sum(1)
    return best, best_boxes, cosines
