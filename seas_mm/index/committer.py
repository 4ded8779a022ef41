"""The only code that changes an index's tables."""

import math
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seas_mm.evaluation.fitted_metric import FittedMetric
from seas_mm.footage.source import Source
from seas_mm.index import catalog
from seas_mm.index.fitted import fitted_table, metric_table
from seas_mm.index.joining import Timeline
from seas_mm.index.ledger import Ledger, State
from seas_mm.index.memo import Memo
from seas_mm.index.parts import (
    DAY,
    DETECTIONS,
    FITTED,
    FULL_BYTES,
    METRIC,
    SOURCES,
    Part,
    commit_of,
    damaged,
    due_to_merge,
    write_part,
)
from seas_mm.index.shard import Shard, shard_table
from seas_mm.index.snapshot import Snapshot, load_part, shards_in

COMMIT_SECONDS = 2.0


class Committer:
    """Gathers changes, which count all at once at ``commit``. Its owner must hold the lock.

    New parts are written first, then the ledger lists them, and only then are old ones deleted.
    """

    def __init__(self, folder: Path, snapshot: Snapshot) -> None:
        self.ledger, self.memo = Ledger(folder), Memo(folder)
        self.manifest = snapshot.manifest
        self.sources = dict(snapshot.sources)
        self._folder, self._state = folder, snapshot.state
        self._contents = dict(snapshot.contents)
        self._rows: list[pa.Table] = []
        self._held_bytes = 0
        self._changed: set[str] = set()
        self._dropped: set[str] = set()
        self._to_link: set[str] = set()
        self._committed_at = time.monotonic()

    @property
    def shards(self) -> list[Shard]:
        """Without the rows that ``append`` still holds."""
        return shards_in(self._contents)

    def snapshot(self) -> Snapshot:
        """Return the detections and their sources as the next commit would hold them."""
        self.write_rows()
        snapshot = Snapshot(self._state._replace(manifest=self.manifest), dict(self._contents))
        snapshot.sources = dict(self.sources)
        return snapshot

    def replace_metric(self, metric: FittedMetric | None) -> None:
        self._contents = {p: c for p, c in self._contents.items() if p.kind not in (METRIC, FITTED)}
        if metric:
            self._write(METRIC, 0, metric_table(metric))

    def put(self, source: Source) -> None:
        """Add a source, or change it."""
        old = self.sources.get(source.id)
        if source != old:
            self._to_link |= self._timeline.replace(old, source)
            self.sources[source.id] = source
            self._changed.add(source.id)

    def append(self, rows: pa.RecordBatch | pa.Table) -> None:
        """Add detections of sources that have been ``put``."""
        if len(rows):
            self._rows.append(pa.table(rows))
            self._held_bytes += rows.nbytes
        if self._held_bytes >= FULL_BYTES:
            self.write_rows()

    def remove(self, whole: Sequence[str], early: Mapping[str, float]) -> None:
        """Take out whole sources with every record of them, and others' rows before a time."""
        until = dict.fromkeys(whole, math.inf) | dict(early)
        self.write_rows()
        for part, shard in list(self._contents.items()):
            if part.kind == DETECTIONS and not shard.spans.keys().isdisjoint(until.keys()):
                limits = shard.for_each_row([until.get(id, -math.inf) for id in shard.spans])
                if (np.nan_to_num(shard.times) < limits).any():
                    del self._contents[part]
                    self._write_shard(part.day, shard.rows_from(limits))
        for id in whole:
            self._to_link |= self._timeline.replace(self.sources[id], None)
            del self.sources[id]
        self._dropped.update(whole)

    def write_rows(self) -> None:
        """Turn the rows that ``append`` holds into shards, by their day."""
        if not self._rows:
            return
        rows = pa.concat_tables(self._rows).combine_chunks()
        self._rows, self._held_bytes = [], 0
        if "commit" not in rows.column_names:
            rows = rows.append_column("commit", pa.array(np.full(len(rows), self._next_commit)))
        ids = pc.dictionary_encode(rows["source"].chunk(0))
        starts = np.array([_start(self.sources[id]) for id in ids.dictionary.to_pylist()])
        days = (starts[ids.indices.to_numpy()] + rows["time"].fill_null(0).to_numpy()) // DAY
        for day in np.unique(days):
            self._write_shard(int(day), rows.filter(days == day))

    def commit(self) -> None:
        self.write_rows()
        self._link()
        self._write_changed_sources()
        self._write_fitted()
        state = State(self.manifest, self._state.commit, tuple(self._contents))
        if state != self._state or self.ledger.has_changes:
            _sync(self._folder)
            state = state._replace(commit=self._next_commit)
            self.ledger.commit(self._state, state)
            self._state = state
            self.sweep()
        self._committed_at = time.monotonic()

    def commit_and_merge(self) -> None:
        """Commit, and then join small parts, which need not succeed for the commit to count."""
        self.commit()
        while parts := due_to_merge(self._state.parts):
            self._rewrite(parts)
            self.commit()

    def commit_if_due(self) -> None:
        if time.monotonic() - self._committed_at >= COMMIT_SECONDS:
            self.commit_and_merge()

    def sweep(self) -> None:
        """Delete the parts that the last commit does not list."""
        listed = {part.name for part in self._state.parts}
        others = [path for path in self._folder.glob("[0-9]*-*.arrow") if path.name not in listed]
        if any(commit_of(path.name) > self._next_commit for path in others):
            raise damaged(self.ledger.path, "it is older than the tables beside it")
        for path in others:
            path.unlink()
            self.memo.drop(path)

    def close(self) -> None:
        """Give up whatever was not committed."""
        self.ledger.close()
        try:
            self._state = self.ledger.state()  # an interrupted commit may have counted
            self.sweep()
        finally:
            self.ledger.close()
            self.memo.close()

    @property
    def _next_commit(self) -> int:
        return self._state.commit + 1

    @cached_property
    def _timeline(self) -> Timeline:
        return Timeline(self.sources)

    def _link(self) -> None:
        shards = self.shards
        for id in self._to_link & self.sources.keys():
            if (linked := self._timeline.linked(self.sources[id], shards)) != self.sources[id]:
                self.sources[id] = linked
                self._changed.add(id)
        self._to_link = set()

    def _write_changed_sources(self) -> None:
        for part, content in list(self._contents.items()):
            if part.kind == SOURCES and not content.keys().isdisjoint(self._dropped):
                self._rewrite([part])
        by_day = defaultdict(list)
        for id in self._changed & self.sources.keys():
            by_day[int(_start(self.sources[id]) // DAY)].append(id)
        for day, ids in by_day.items():
            self._write_sources(day, ids)
        self._changed, self._dropped = set(), set()

    def _write_fitted(self) -> None:
        """Keep one part of fitted rows for each shard, while there is a metric."""
        contents = list(self._contents.items())
        lacking = {part.name: part for part, _ in contents if part.kind == DETECTIONS}
        for part, content in contents:
            if part.kind == FITTED and not lacking.pop(content.shard, None):
                del self._contents[part]
        if metric := next((content for part, content in contents if part.kind == METRIC), None):
            for name, part in lacking.items():
                shard = self._contents[part]
                table = fitted_table(name, shard.vectors, metric, shard.tracks)
                self._write(FITTED, part.day, table)
                shard.release()

    def _rewrite(self, parts: Sequence[Part]) -> None:
        contents = [self._contents.pop(part) for part in parts]
        if parts[0].kind == DETECTIONS:
            self._write_shard(parts[0].day, pa.concat_tables(s.plain_rows() for s in contents))
        else:
            self._write_sources(parts[0].day, {id for content in contents for id in content})

    def _write_sources(self, day: int, ids: Iterable[str]) -> None:
        if current := [self.sources[id] for id in sorted(ids) if id in self.sources]:
            self._write(SOURCES, day, catalog.to_table(current))

    def _write_shard(self, day: int, rows: pa.Table) -> None:
        if len(rows):
            self._write(DETECTIONS, day, shard_table(rows))

    def _write(self, kind: str, day: int, table: pa.Table) -> None:
        part = write_part(self._folder, kind, day, self._next_commit, table, self.memo)
        self._contents[part] = load_part(self._folder, part, self.memo)


def _start(source: Source) -> float:
    return source.indexed if source.recorded is None else source.recorded


def _sync(folder: Path) -> None:
    """Put new files' names safely on disk, before the ledger relies on them."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
