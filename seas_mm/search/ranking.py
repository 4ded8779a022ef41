"""From a query's vector to the most similar stays."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol

import numpy as np

from seas_mm.index.ceilings import Ceilings, Rows
from seas_mm.index.shard import Shard
from seas_mm.search.scope import Scope
from seas_mm.search.stays import Leg, Stay, leg_at, stay_of

EXACT_ROWS = 50_000
_MIN_BATCH, _GROUPS_PER_TRACK, _GROWTH = 64, 2, 16
_SAMPLED = 16
_SCORED = np.dtype([("score", float), ("track", np.int64), ("shard", int), ("row", int)])


class Scorer(Protocol):
    """Gives rows a score, such as their similarity; the highest come first."""

    def exact(self, shard: Shard, rows: Rows) -> np.ndarray: ...

    def ceilings(self, shard: Shard, rows: Rows) -> Ceilings: ...


class Hit(NamedTuple):
    """A stay's most similar detection."""

    similarity: float
    shard: Shard
    row: int
    leg: Leg
    stay: Stay


def best_stays(
    scope: Scope, scorer: Scorer, count: int, exact: bool = False, without: Iterable[Stay] = ()
) -> list[Hit]:
    """Return the best hit of each of the ``count`` best stays, best first."""
    if not scope.rows:
        return []
    field, snapshot = _Field(scope, scorer, exact), scope.snapshot
    hits: list[Hit] = []
    known = {leg.track for stay in without for leg in stay}
    # A stay that crosses files has several tracks, so one round may not be enough.
    while len(hits) < count and (leaders := field.leaders(count - len(hits), known)):
        for similarity, shard, row in leaders:
            if int(shard.tracks[row]) not in known:
                leg = leg_at(snapshot, shard, row)
                hits.append(Hit(similarity, shard, row, leg, stay_of(snapshot, leg)))
                known.update(leg.track for leg in hits[-1].stay)
    return sorted(hits, key=lambda hit: -hit.similarity)


class _Field:
    """A scope's rows, in groups with a ceiling each. The highest groups are opened and scored."""

    def __init__(self, scope: Scope, scorer: Scorer, exact: bool) -> None:
        self._scorer, self._shards = scorer, list(scope.rows)
        self._exact = exact or scope.count <= EXACT_ROWS
        if self._exact:
            scores = [scorer.exact(*selection) for selection in scope.rows.items()]
            self._groups = list(map(Ceilings.of_each, scope.rows.values(), scores))
        else:
            self._groups = _ceilings(scorer, list(scope.rows.items()))
        self._starts = np.cumsum([0, *(len(groups.values) for groups in self._groups)])
        self._unopened = np.concatenate([groups.values for groups in self._groups])
        self._best = np.empty(0, _SCORED)

    def leaders(self, count: int, known: set[int]) -> list[tuple[float, Shard, int]]:
        """Return the best row of each of the ``count`` best tracks that are not known."""
        shut_out, batch = np.array(list(known), np.int64), _MIN_BATCH + _GROUPS_PER_TRACK * count
        while True:
            best = self._best[~np.isin(self._best["track"], shut_out)][:count]
            bar = best["score"][-1] if len(best) == count else -np.inf
            if not len(places := _highest(self._unopened, batch, bar)):
                return [(score, self._shards[n], row) for score, _, n, row in best.tolist()]
            self._best = _best_of_each_track(np.concatenate([self._best, self._opened(places)]))
            self._unopened[places] = -np.inf
            batch *= _GROWTH

    def _opened(self, places: np.ndarray) -> np.ndarray:
        edges, pieces = np.searchsorted(places, self._starts), []
        for number in np.flatnonzero(np.diff(edges)).tolist():
            shard, own = self._shards[number], places[edges[number] : edges[number + 1]]
            rows = self._groups[number].rows_under(own - self._starts[number])
            tracks = shard.tracks[rows]
            scores = self._unopened[own] if self._exact else self._scorer.exact(shard, rows)
            pieces.append((scores, tracks, np.full(len(rows), number), rows))
        return np.rec.fromarrays(list(map(np.concatenate, zip(*pieces, strict=True))), _SCORED)


def _ceilings(scorer: Scorer, selections: list[tuple[Shard, Rows]]) -> list[Ceilings]:
    """Scan in two threads. The scan itself lets go of the interpreter."""

    def work(half: list[tuple[Shard, Rows]]) -> list[Ceilings]:
        return [scorer.ceilings(*selection) for selection in half]

    middle = len(selections) // 2
    with ThreadPoolExecutor(1) as pool:
        first, second = pool.submit(work, selections[:middle]), work(selections[middle:])
        return first.result() + second


def _highest(values: np.ndarray, count: int, bar: float) -> np.ndarray:
    """Return the places of about the ``count`` highest values, as far as they exceed the bar."""
    sample = values[:: max(count // _SAMPLED, 1)]
    if len(sample := sample[sample > bar]) > _SAMPLED:
        return np.flatnonzero(values >= np.partition(sample, -_SAMPLED)[-_SAMPLED])
    return np.flatnonzero(values > bar)


def _best_of_each_track(scored: np.ndarray) -> np.ndarray:
    """Return them best first. Among equals the earlier row wins."""
    scored = scored[np.isfinite(scored["score"])]
    scored = scored[np.lexsort((scored["row"], scored["shard"], -scored["score"]))]
    return scored[np.sort(np.unique(scored["track"], return_index=True)[1])]
