"""Tell who is who among the teacher's detections."""

from collections import defaultdict

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from seas_mm.adapt.watching import Detections
from seas_mm.datasets.structures import UNKNOWN
from seas_mm.evaluation.fitted_metric import Sample, fit_metric
from seas_mm.evaluation.ranking import unit
from seas_mm.ingest.tracks import Seen, Tracker
from seas_mm.motion import max_gap

_SAME_PERSON = 0.6  # the cosine of two tracks' means, in the fitted metric
_MIN_PICTURES = 2
_GAP = max_gap(1)


def identities_of(found: Detections) -> np.ndarray:
    """Return each box's person, from 0 in the order of time, or -1 for someone seen once."""
    if not len(found.times):
        return np.zeros(0, int)
    gaps = np.full(len(found.times), _GAP)
    metric = fit_metric(Sample(found.vectors, found.boxes, found.reels, found.times, gaps))
    vectors, frames = (metric or unit)(found.vectors), found.frames()
    people = _joined(_tracks(found, vectors, frames), vectors, frames)
    numbers: dict[int, int] = {}
    for person in people[np.concatenate(frames)]:
        if person not in numbers and (people == person).sum() >= _MIN_PICTURES:
            numbers[person] = len(numbers)
    return np.array([numbers.get(person, UNKNOWN) for person in people])


def _tracks(found: Detections, vectors: np.ndarray, frames: list[np.ndarray]) -> np.ndarray:
    trackers: dict[int, Tracker] = defaultdict(lambda: Tracker(fps=1))
    tracks = np.zeros(len(vectors), int)
    for rows in frames:
        time = found.times[rows[0]]
        seen = [Seen(row, time, found.boxes[row], vectors[row], found.colours[row]) for row in rows]
        tracks[rows] = trackers[found.reels[rows[0]]].link(seen, time)
    return np.unique(tracks, return_inverse=True)[1]


def _joined(tracks: np.ndarray, vectors: np.ndarray, frames: list[np.ndarray]) -> np.ndarray:
    """Join tracks that look alike, unless any two of them were in view at once."""
    if not tracks.max():
        return tracks
    sums = np.zeros((tracks.max() + 1, vectors.shape[1]), np.float32)
    np.add.at(sums, tracks, vectors)
    distances = (1 - unit(sums) @ unit(sums).T).clip(0)
    for rows in frames:
        distances[np.ix_(tracks[rows], tracks[rows])] = 1e12  # outweighs any group's mean
    tree = linkage(squareform(distances, checks=False), "average")
    return fcluster(tree, 1 - _SAME_PERSON, "distance")[tracks]
