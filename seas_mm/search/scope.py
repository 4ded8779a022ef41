"""The part of an index that a search covers."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from seas_mm.errors import InputError
from seas_mm.footage.moments import Moment, parse_moment
from seas_mm.footage.source import Source
from seas_mm.index.naming import Name
from seas_mm.index.shard import Shard
from seas_mm.index.snapshot import Snapshot

Rows = np.ndarray | slice
EVERY_ROW = slice(None)


class Scope:
    """Sources, and a span of seconds into each video or of dates.

    Attributes:
        rows: those in the scope, for each shard that has any.
        notes: sentences on what the scope cannot reach.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        names: Sequence[Name] = (),
        after: Moment | None = None,
        before: Moment | None = None,
    ) -> None:
        self.snapshot = snapshot
        self._after, self._before = (
            None if m is None else parse_moment(m) for m in (after, before)
        )
        kinds = type(self._after), type(self._before)
        if after is not None and kinds[0] is kinds[1] and self._after > self._before:  # type: ignore[operator]
            raise InputError(f"nothing is both after {after} and before {before}")
        named = snapshot.names.to_search(names) if names else None
        ids = None if named is None else {source.id for source in named}
        selections = ((shard, self._rows_in(shard, ids)) for shard in snapshot.shards)
        self.rows = {shard: rows for shard, rows in selections if len(shard.tracks[rows])}
        self.notes = []
        for kind, lacks, words in (
            (datetime, _lacks_date, "sources without a known date"),
            (float, _lacks_times, "stills, which have no time into a video"),
        ):
            if kind in kinds:
                count = sum(map(lacks, named)) if named else snapshot.count_sources(lacks)
                self.notes += [f"Not searched: {count} {words}."] if count else []

    def lateness(self, source: Source, time: float) -> float:
        """Return how far into the unchanged frames that a row stands for this scope begins."""
        if isinstance(self._after, datetime):
            return max(self._after.timestamp() - (source.recorded or 0) - time, 0.0)
        return max((self._after or 0) - time, 0.0)

    def _rows_in(self, shard: Shard, ids: set[str] | None) -> Rows:
        tests = []
        if ids is not None:
            if not (present := shard.spans.keys() & ids):
                return slice(0)
            tests.append(np.zeros(len(shard), bool))
            for id in present:
                tests[0][shard.spans[id]] = True
        if isinstance(self._after, datetime):
            ends = self.snapshot.starts[shard] + np.nan_to_num(shard.untils)
            tests.append(ends >= self._after.timestamp())
        elif self._after is not None:
            tests.append(shard.untils >= self._after)
        if isinstance(self._before, datetime):
            moments = self.snapshot.starts[shard] + np.nan_to_num(shard.times)
            tests.append(moments < self._before.timestamp())
        elif self._before is not None:
            tests.append(shard.times <= self._before)
        passing = np.logical_and.reduce(tests)
        return EVERY_ROW if passing.all() else np.flatnonzero(passing)


def _lacks_date(source: Source) -> bool:
    return source.detections > 0 and source.recorded is None


def _lacks_times(source: Source) -> bool:
    return source.detections > 0 and source.fps is None
