"""Compare a query with an index's rows, in its fitted metric or by the plain cosine."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from seas_mm.boxes import intersection
from seas_mm.evaluation.ranking import unit
from seas_mm.index.ceilings import Ceilings, Probe, Rows
from seas_mm.index.shard import Shard
from seas_mm.index.snapshot import Snapshot
from seas_mm.search.stays import Stay, rows_of

_RIDGE = 1.0  # chosen on PRW's training frames and PETS 2009, where 0.5 to 2 do about as well
_ROWS_OF_A_STAY, _FRAMES_OF_A_STAY, _MAX_COMPANIONS = 128, 16, 128


def direction(wanted: np.ndarray, unwanted: np.ndarray) -> np.ndarray:
    """Return the unit vector of a ridge regression that gives the wanted 1 and the others 0.

    So what a rejected look-alike shares with the person counts less, and the rest counts more.
    """
    points = np.vstack([wanted, unwanted])
    targets = np.arange(len(points)) < len(wanted)
    weights = np.linalg.solve(points @ points.T + _RIDGE * np.eye(len(points)), targets * 1.0)
    return unit(weights[None] @ points)[0]


class Comparison:
    """A row's similarity is the mean of those to ``vectors``, which are as the model gave them.

    With kept or rejected stays, it is the cosine to the ``direction`` that they give. Whoever
    was seen beside a kept person is someone else, and counts as unwanted too.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        vectors: Sequence[np.ndarray],
        plain_cosine: bool = False,
        kept: Sequence[Stay] = (),
        rejected: Sequence[Stay] = (),
    ) -> None:
        self._snapshot = snapshot
        self.metric = metric = None if plain_cosine else snapshot.metric
        given = self._in_metric(np.reshape(vectors, (-1, snapshot.manifest.embed_dims)))
        if kept or rejected:
            points = np.vstack([given, *map(self._centre_of, [*kept, *rejected])])
            marked = {leg.track for stay in [*kept, *rejected] for leg in stay}
            companions = islice(self._companions(kept, marked), _MAX_COMPANIONS)
            query = direction(*np.split(np.vstack([points, *companions]), [len(given) + len(kept)]))
        else:
            query = given.mean(0)
        self._probe = Probe(query)
        # Taken back to the model's space, the query meets the stored vectors as they are.
        self._weights = metric.matrix @ query if metric else query
        self._offset = metric.origin @ self._weights if metric else 0

    def exact(self, shard: Shard, rows: Rows) -> np.ndarray:
        # Picking rows copies them, which pays only for few.
        if isinstance(rows, np.ndarray) and len(rows) < len(shard) / 4:
            products = shard.vectors[rows] @ self._weights
        else:
            products = (shard.vectors @ self._weights)[rows]
        self._snapshot.release([shard])
        if self.metric is None:
            return products
        return (products - self._offset) / self._snapshot.fitted[shard].lengths[rows]

    def ceilings(self, shard: Shard, rows: Rows) -> Ceilings:
        codes = self._snapshot.fitted[shard].codes if self.metric else shard.codes
        return codes.ceilings(self._probe, rows)

    def _in_metric(self, vectors: np.ndarray) -> np.ndarray:
        return self.metric(vectors) if self.metric else np.asarray(vectors, np.float32)

    def _centre_of(self, stay: Stay) -> np.ndarray:
        pieces = [piece for leg in stay for piece in rows_of(self._snapshot, leg)]
        step = sum(len(rows) for _, rows in pieces) // _ROWS_OF_A_STAY + 1
        return self._in_metric(np.vstack([s.vectors[rows[::step]] for s, rows in pieces])).mean(0)

    def _companions(self, kept: Sequence[Stay], marked: set[int]) -> Iterator[np.ndarray]:
        """Yield the centres of the others in the kept frames. An overlapping box is no other."""
        for leg in (leg for stay in kept for leg in stay):
            for shard, rows in rows_of(self._snapshot, leg):
                span, rows = shard.spans[leg.source.id], rows[:: len(rows) // _FRAMES_OF_A_STAY + 1]
                times = np.nan_to_num(shard.times[span])
                beside = times[:, None] == times[rows - span.start]
                near = span.start + np.flatnonzero(beside.any(1))
                overlaps = intersection(shard.boxes[near, None], shard.boxes[rows]) > 0
                near = near[~(overlaps & beside[near - span.start]).any(1)]
                for track in sorted(set(shard.tracks[near].tolist()) - marked):
                    marked.add(track)
                    yield self._in_metric(shard.vectors[near[shard.tracks[near] == track]]).mean(0)
