"""One file of detections, mapped into memory."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seas_mm.index import codes
from seas_mm.index.parts import release
from seas_mm.ingest.colours import colours_of
from seas_mm.ingest.rows import as_matrix
from seas_mm.ingest.tracks import Seen


def shard_table(rows: pa.Table) -> pa.Table:
    """Lay rows out as a shard: each source's together, in the order of time, and with codes."""
    rows = rows.sort_by([("source", "ascending"), ("time", "ascending")]).combine_chunks()
    return codes.with_codes(rows, as_matrix(rows["vector"].chunk(0)), codes.PLAIN_BITS)


class Shard:
    """Columns as NumPy arrays. For a still, ``times`` and ``untils`` are NaN."""

    def __init__(self, rows: pa.RecordBatch, mapping: pa.Buffer) -> None:
        self.rows, self._mapping = rows, mapping
        self.boxes, self.vectors = as_matrix(rows["box"]), as_matrix(rows["vector"])
        self.ids, self.tracks, self.commits, self.times, self.untils = (
            rows[name].to_numpy(zero_copy_only=False)
            for name in ("id", "track", "commit", "time", "until")
        )
        self.release()

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def spans(self) -> dict[str, slice]:
        """The rows of each source."""
        runs = pc.run_end_encode(self.rows["source"])
        ends = runs.run_ends.to_pylist()
        self.release()
        return dict(zip(runs.values.to_pylist(), map(slice, [0, *ends], ends), strict=True))

    @cached_property
    def codes(self) -> codes.Codes:
        return codes.Codes(self.rows, codes.PLAIN_BITS)

    def release(self) -> None:
        release(self._mapping)

    def value(self, column: str, row: int) -> Any:
        return self.rows[column][row].as_py()

    def for_each_row(self, values: Sequence[float | None]) -> np.ndarray:
        """Spread one value for each of ``spans`` over its rows. None becomes NaN."""
        return np.array(values, float).repeat([s.stop - s.start for s in self.spans.values()])

    def plain_rows(self) -> pa.Table:
        """Return the rows without their codes, which belong to this shard."""
        return pa.table(self.rows).drop_columns(codes.COLUMNS).replace_schema_metadata()

    def rows_from(self, limits: np.ndarray) -> pa.Table:
        """Return the plain rows that reach their limit, and begin no earlier than it.

        A frame stands for the unchanged ones after it, so it stays for those past the limit.
        """
        rows, times = self.plain_rows(), pa.array(np.maximum(self.times, limits), from_pandas=True)
        rows = rows.set_column(rows.column_names.index("time"), "time", times)
        return rows.filter(np.nan_to_num(self.untils) >= limits)


def spans_of(shards: Iterable[Shard], source: str) -> list[tuple[Shard, slice]]:
    return [(shard, shard.spans[source]) for shard in shards if source in shard.spans]


def first_seen(shards: Iterable[Shard], source: str, by: float) -> list[Seen]:
    """Return where each of a video's tracks began, if that was by the time ``by``."""
    spans = spans_of(shards, source)
    tracks = {t for s, rows in spans for t in s.tracks[rows][s.times[rows] <= by].tolist()}
    return [_seen(*_ends_of(spans, track)[0]) for track in sorted(tracks)]


def last_seen(shards: Iterable[Shard], source: str, since: float) -> list[Seen]:
    """Return where each of a video's tracks ended, if that was at or after ``since``."""
    spans, found = spans_of(shards, source), []
    for track in {t for s, rows in spans for t in s.tracks[rows][s.untils[rows] >= since].tolist()}:
        seen = None
        for shard, row in _ends_of(spans, track)[-2:]:
            seen = _seen(shard, row).leaving(seen, float(shard.untils[row]))
        found += [seen] if seen else []
    return found


def _ends_of(spans: list[tuple[Shard, slice]], track: int) -> list[tuple[Shard, int]]:
    """Return some of a track's rows in the order of time, with its first and its last two."""
    ends = []
    for shard, span in spans:
        rows = (span.start + np.flatnonzero(shard.tracks[span] == track)).tolist()
        ends += [(shard, row) for row in {*rows[:1], *rows[-2:]}]
    return sorted(ends, key=lambda end: end[0].times[end[1]])


def _seen(shard: Shard, row: int) -> Seen:
    place = int(shard.tracks[row]), float(shard.times[row]), shard.boxes[row]
    return Seen(*place, shard.vectors[row], colours_of(shard.value("thumbnail", row)))
