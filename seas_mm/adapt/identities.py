"""Tell who is who among the teacher's detections."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from seas_mm.adapt.watching import Detections, frame_name
from seas_mm.datasets.structures import UNKNOWN
from seas_mm.evaluation.fitted_metric import Sample, fit_metric
from seas_mm.evaluation.ranking import unit
from seas_mm.images import as_jpeg, read_image, thumbnail
from seas_mm.ingest.colours import colours_of
from seas_mm.ingest.tracks import Seen, Tracker
from seas_mm.motion import max_gap

_SAME_PERSON = 0.75  # the cosine of two tracks' means; chosen on PRW's training frames
_MAX_JOINED = 8000  # tracks; memory grows with their square
_GAP = max_gap(1)


def identities_of(found: Detections, images: Path) -> np.ndarray:
    """Return each box's person, from 0 in the order of time, or -1 for someone seen once."""
    if not len(found.times):
        return np.zeros(0, int)
    gaps = np.full(len(found.times), _GAP)
    metric = fit_metric(Sample(found.vectors, found.boxes, found.reels, found.times, gaps))
    vectors, frames = (metric or unit)(found.vectors), found.frames()
    people = _joined(_tracks(found, vectors, images), vectors, frames)
    pictures = np.bincount(people)
    in_order = dict.fromkeys(who for who in people[np.concatenate(frames)] if pictures[who] > 1)
    numbers = {who: number for number, who in enumerate(in_order)}
    return np.array([numbers.get(who, UNKNOWN) for who in people])


def _tracks(found: Detections, vectors: np.ndarray, images: Path) -> np.ndarray:
    """Return each box's track, counted from the longest."""
    trackers: dict[int, Tracker] = defaultdict(lambda: Tracker(fps=1))
    tracks = np.zeros(len(vectors), int)
    for rows in found.frames():
        reel, time, boxes = found.reels[rows[0]], found.times[rows[0]], found.boxes[rows]
        pixels = read_image(images / frame_name(reel, time))
        colours = [colours_of(as_jpeg(thumbnail(pixels, box))) for box in boxes]
        seen = list(map(Seen, rows, [time] * len(rows), boxes, vectors[rows], colours))
        tracks[rows] = trackers[reel].link(seen, time)
    _, tracks, lengths = np.unique(tracks, return_inverse=True, return_counts=True)
    return (-lengths).argsort(kind="stable").argsort()[tracks]


def _joined(tracks: np.ndarray, vectors: np.ndarray, frames: list[np.ndarray]) -> np.ndarray:
    """Join tracks that look alike, unless any two of them were in view at once."""
    people = np.arange(tracks.max() + 1)
    if (count := min(len(people), _MAX_JOINED)) < 2:
        return tracks
    sums = np.zeros((len(people), vectors.shape[1]), np.float32)
    np.add.at(sums, tracks, vectors)
    means = unit(sums[:count])
    distances = (1 - means @ means.T).clip(0)
    for rows in frames:
        together = tracks[rows][tracks[rows] < count]
        distances[np.ix_(together, together)] = 1e12  # outweighs any group's mean
    tree = linkage(squareform(distances, checks=False), "average")
    people[:count] = fcluster(tree, 1 - _SAME_PERSON, "distance") - 1
    return people[tracks]
