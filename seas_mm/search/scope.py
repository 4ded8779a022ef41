"""The part of an index that a search covers."""

import math
import re
from collections.abc import Sequence
from datetime import datetime
from itertools import compress

import numpy as np

from seas_mm.errors import InputError
from seas_mm.footage.moments import Moment, clock, parse_moment, wall_clock
from seas_mm.footage.source import Source
from seas_mm.index.ceilings import EVERY_ROW, Rows
from seas_mm.index.naming import Name, cameras_named
from seas_mm.index.shard import Shard
from seas_mm.index.snapshot import Snapshot

_NO_ROW = np.zeros(0, int)
_TIME_OF_DAY = re.compile(r"([01]?\d|2[0-3])(:[0-5]\d){1,2}")


class Scope:
    """Cameras, sources, and a span of seconds into each video or of dates.

    Attributes:
        chosen: the ids of the sources that cameras and names leave, or None for all.
        rows: those in the scope, for each shard that has any.
        count: how many rows those are.
        filters: what was asked for, in words.
        notes: sentences on what the scope cannot reach, and on how it read a time.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        names: Sequence[Name] = (),
        after: Moment | None = None,
        before: Moment | None = None,
        cameras: Sequence[str] = (),
    ) -> None:
        self.snapshot = snapshot
        self._after, self._before = (
            None if m is None else parse_moment(m) for m in (after, before)
        )
        self._kinds = kinds = type(self._after), type(self._before)
        if after is not None and kinds[0] is kinds[1] and self._after > self._before:  # type: ignore[operator]
            raise InputError(f"nothing is both after {after} and before {before}")
        named = snapshot.names.to_search(names) if names else None
        if keys := cameras_named(cameras, snapshot.camera_names):
            named = [s for s in named or snapshot.sources.values() if s.camera in keys]
        self.chosen = None if named is None else {source.id for source in named}
        selections = [(shard, self._rows_in(shard)) for shard in snapshot.shards]
        counts = [len(shard if rows is EVERY_ROW else rows) for shard, rows in selections]  # type: ignore[arg-type]
        self.rows, self.count = dict(compress(selections, counts)), sum(counts)
        self.filters = [f"camera {name}" for name in sorted(map(snapshot.camera_names.get, keys))]  # type: ignore[type-var]
        self.filters += [f"files {name}" for name in names]
        self.notes = []
        for kind, lacks, words in (
            (datetime, _lacks_date, "sources without a known date"),
            (float, _lacks_times, "stills, which have no time into a video"),
        ):
            if kind in kinds:
                count = snapshot.count_sources(lacks) if named is None else sum(map(lacks, named))
                self.notes += [f"Not searched: {count} {words}."] if count else []
        for word, typed, limit in (("after", after, self._after), ("before", before, self._before)):
            if isinstance(limit, datetime):
                self.filters.append(f"{word} {wall_clock(limit.timestamp())}")
            elif limit is not None:
                self.filters.append(f"{word} {clock(limit)} into each video")
                self.notes += _how_it_was_read(word, str(typed).strip(), limit, named, snapshot)

    def window(self, source: Source) -> tuple[float, float] | None:
        """Return the seconds into a source between which the limits lie, if they apply to it."""
        if (datetime in self._kinds and source.recorded is None) or (
            float in self._kinds and source.fps is None
        ):
            return None

        def seconds(limit: float | datetime | None, default: float) -> float:
            if isinstance(limit, datetime):
                return limit.timestamp() - (source.recorded or 0)
            return default if limit is None else limit

        return seconds(self._after, -math.inf), seconds(self._before, math.inf)

    def lateness(self, source: Source, time: float) -> float:
        """Return how far into the unchanged frames that a row stands for this scope begins."""
        window = self.window(source)
        return max(window[0] - time, 0.0) if window else 0.0

    def among(self, shard: Shard, rows: np.ndarray) -> np.ndarray:
        """Return those of some rows that lie in the scope."""
        own = self.rows.get(shard, rows[:0])
        return rows if isinstance(own, slice) else rows[np.isin(rows, own)]

    def _rows_in(self, shard: Shard) -> Rows:
        tests, after, before = [], self._after, self._before
        if datetime in self._kinds:  # most shards lie wholly on one side of a date
            first, last = self.snapshot.periods[shard]
            since = after.timestamp() if isinstance(after, datetime) else -math.inf
            until = before.timestamp() if isinstance(before, datetime) else math.inf
            if last < since or until <= first:
                return _NO_ROW
            if not since <= first <= last < until:
                starts = self.snapshot.starts[shard]
                tests.append(starts + np.nan_to_num(shard.untils) >= since)
                tests.append(starts + np.nan_to_num(shard.times) < until)
        if isinstance(after, float):
            tests.append(shard.untils >= after)
        if isinstance(before, float):
            tests.append(shard.times <= before)
        if self.chosen is not None and not shard.spans.keys() <= self.chosen:
            if not (present := shard.spans.keys() & self.chosen):
                return _NO_ROW
            tests.append(np.zeros(len(shard), bool))
            for id in present:
                tests[-1][shard.spans[id]] = True
        if not tests or (passing := np.logical_and.reduce(tests)).all():
            return EVERY_ROW
        return np.flatnonzero(passing)


def _how_it_was_read(
    word: str, typed: str, seconds: float, named: list[Source] | None, snapshot: Snapshot
) -> list[str]:
    """On dated footage, 14:00 is as likely meant as a time of day."""
    sources = snapshot.sources.values() if named is None else named
    latest = max((s.recorded for s in sources if s.recorded is not None), default=None)
    if latest is None or ":" not in typed:
        return []
    hours, minutes = divmod(seconds // 60, 60)
    parts = (hours, "h"), (minutes, "min"), (seconds % 60, "s")
    read = " ".join(f"{number:g} {unit}" for number, unit in parts if number) or "0 s"
    hour, _, rest = (typed if _TIME_OF_DAY.fullmatch(typed) else "18:30").partition(":")
    return [
        f"--{word} {typed} was read as {read} into each video, not as a time of day. For a clock "
        f"time, give its date too: --{word} {wall_clock(latest)[:10]}T{hour:0>2}:{rest}"
    ]


def _lacks_date(source: Source) -> bool:
    return source.detections > 0 and source.recorded is None


def _lacks_times(source: Source) -> bool:
    return source.detections > 0 and source.fps is None
