"""When an index fits its metric, and to which detections."""

import time
import zlib
from collections import defaultdict
from itertools import chain, zip_longest

import numpy as np

from seas_mm.evaluation.fitted_metric import MIN_DETECTIONS, Sample, fit_metric
from seas_mm.index.committer import Committer
from seas_mm.index.manifest import MAX_NEW_SHARE
from seas_mm.index.shard import Shard
from seas_mm.index.snapshot import Snapshot
from seas_mm.motion import max_gap

MAX_SAMPLE = 10_000
_STRETCH = 200
_FITTING_SHARE = 0.02  # of the committer's time


class Learner:
    """Refits during a run whenever the index has doubled, and at its end if it has grown.

    A young index doubles every second or so, and then some of those fits are left out.
    """

    def __init__(self, committer: Committer) -> None:
        self._committer = committer
        self._count = sum(map(len, committer.shards))
        self._due_at = max(2 * self._count, MIN_DETECTIONS)
        self._new_share = MAX_NEW_SHARE
        self._pause_until = 0.0

    def note(self, detections: int) -> None:
        self._count += detections
        if self._count < self._due_at:
            return
        self._new_share = 0
        if (began := time.monotonic()) >= self._pause_until:
            self._due_at = 2 * self._count
            self.finish()
            self._pause_until = began + (time.monotonic() - began) / _FITTING_SHARE

    def finish(self) -> None:
        snapshot = self._committer.snapshot()
        if not snapshot.threshold_holds and _has_grown(snapshot, self._new_share):
            _refit(self._committer, snapshot)
            self._committer.commit()


def refit_after_forgetting(committer: Committer) -> None:
    """A metric is derived from people. The plain cosine is not, and so keeps its threshold."""
    if (snapshot := committer.snapshot()).metric:
        _refit(committer, snapshot)


def refit_before_calibrating(committer: Committer) -> Snapshot:
    """Return the index with the metric that a new threshold will hold in place. Commits nothing."""
    if _has_grown(snapshot := committer.snapshot(), 0):
        _refit(committer, snapshot)
    return committer.snapshot()


def _has_grown(snapshot: Snapshot, share: float) -> bool:
    new = snapshot.added_since(snapshot.fitted_at)
    return snapshot.metric is None or new > share * (snapshot.count - new)


def _refit(committer: Committer, snapshot: Snapshot) -> None:
    enough = snapshot.count >= MIN_DETECTIONS
    committer.replace_metric(fit_metric(sample_of(snapshot)) if enough else None)


def sample_of(snapshot: Snapshot) -> Sample:
    """Return the detections or, of very many, stretches from every camera in turn.

    The choice follows from the sources and their rows, and not from the parts that hold them.
    """
    spans, pieces = snapshot.spans, []
    for video, (id, starts) in enumerate(sorted(_stretches(snapshot).items())):
        times = np.concatenate([shard.times[span] for shard, span in spans[id]])
        order = np.argsort(times, kind="stable")
        places = np.concatenate([order[start : start + _STRETCH] for start in sorted(starts)])
        gap = max_gap(snapshot.sources[id].rate)
        vectors, boxes = _gathered(spans[id], places)
        videos, gaps = np.full(len(places), video), np.full(len(places), gap)
        pieces.append(Sample(vectors, boxes, videos, times[places], gaps))
    return Sample(*map(np.concatenate, zip(*pieces, strict=True)))


def _stretches(snapshot: Snapshot) -> dict[str, list[int]]:
    """Return for some sources the rows, in the order of time, at which a stretch begins."""
    by_camera = defaultdict(list)
    for id, own in snapshot.spans.items():
        count = sum(span.stop - span.start for _, span in own)
        for start in range(0, count, _STRETCH):
            lot = zlib.crc32(f"{start} {id}".encode())
            stretch = lot, id, start, min(_STRETCH, count - start)
            by_camera[snapshot.sources[id].camera].append(stretch)
    turns = zip_longest(*sorted(map(sorted, by_camera.values())))
    chosen, total = defaultdict(list), 0
    for _, id, start, size in filter(None, chain.from_iterable(turns)):
        if (total := total + size) > MAX_SAMPLE:
            break
        chosen[id].append(start)
    return chosen


def _gathered(
    spans: list[tuple[Shard, slice]], places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the vectors and boxes at places that count through the spans."""
    firsts = np.cumsum([0, *(span.stop - span.start for _, span in spans)])
    numbers = np.searchsorted(firsts, places, "right") - 1
    rows = [
        (spans[number][0], spans[number][1].start + place - firsts[number])
        for number, place in zip(numbers, places, strict=True)
    ]
    return np.array([s.vectors[row] for s, row in rows]), np.array(
        [s.boxes[row] for s, row in rows]
    )
