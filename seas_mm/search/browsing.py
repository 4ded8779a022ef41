"""List who was seen, in the order of time."""

import numpy as np

from seas_mm.index.ceilings import Ceilings, Rows
from seas_mm.index.shard import Shard
from seas_mm.index.snapshot import Snapshot
from seas_mm.limits import check_count
from seas_mm.search.answering import notes_on
from seas_mm.search.coverage import why_nothing
from seas_mm.search.ranking import best_stays
from seas_mm.search.results import SearchResult, in_time_order
from seas_mm.search.scope import Scope
from seas_mm.search.sightings import Describer, StateOf

_AFTER_ALL_DATES, _LONGEST_FILE = 1e11, 1e7  # seconds


def browse(scope: Scope, limit: int, newest_first: bool, state_of: StateOf) -> SearchResult:
    check_count("the limit", limit)
    hits = best_stays(scope, _Clock(scope.snapshot, newest_first), limit + 1, exact=True)
    describer, more = Describer(scope, state_of), len(hits) > limit
    matches = [describer.without_query(hit.stay) for hit in hits[:limit]]
    matches = matches if newest_first else in_time_order(matches)
    verdict = f"Who was seen, the {'newest' if newest_first else 'oldest'} first."
    if not matches:
        verdict, _ = why_nothing(scope)
    scope.snapshot.release()
    return SearchResult(matches, None, verdict, scope, notes=notes_on(scope), more=more)


class _Clock:
    """Scores rows by their time. Those without a date come last, file by file."""

    def __init__(self, snapshot: Snapshot, newest_first: bool) -> None:
        self._starts, self._newest_first = snapshot.starts, newest_first
        undated = sorted((s.path, s.id) for s in snapshot.sources.values() if s.recorded is None)
        self._places = {id: place for place, (_, id) in enumerate(undated)}

    def exact(self, shard: Shard, rows: Rows) -> np.ndarray:
        starts, times = self._starts[shard][rows], np.nan_to_num(shard.times[rows])
        scores = (
            starts + np.nan_to_num(shard.untils[rows]) if self._newest_first else -starts - times
        )
        if (undated := np.isnan(starts)).any():
            places = shard.for_each_row(list(map(self._places.get, shard.spans)))[rows]
            scores[undated] = -(_AFTER_ALL_DATES + _LONGEST_FILE * places + times)[undated]
        return scores

    def ceilings(self, shard: Shard, rows: Rows) -> Ceilings:
        return Ceilings.of_each(rows, self.exact(shard, rows))
