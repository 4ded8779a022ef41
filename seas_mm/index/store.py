"""The two LanceDB tables of an index. Filters hold only numbers and hashes, never users' text."""

import math
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

os.environ.setdefault("LANCEDB_LOG", "error")  # it warns of routine things, such as a new table

import lancedb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from lancedb.index import IvfRq, IvfSq

from seas_mm.errors import InputError
from seas_mm.index.catalog import Source

EXACT_ROWS = 50_000
_PARTITION_ROWS = 1000
_PROBES = 512
_RESCORED = 5  # times the hits asked for
_FRAGMENT_ROWS = 65_536
_CACHE_BYTES = 3 << 29, 1 << 27

_TYPES: dict[Any, Any] = {
    str: pa.string(),
    int: pa.int64(),
    bool: pa.bool_(),
    str | None: pa.string(),
}
# File names need not be valid UTF-8, so they are stored as bytes.
_SOURCES = pa.schema(
    [
        (f.name, pa.binary() if f.name == "path" else _TYPES.get(f.type, pa.float64()))
        for f in fields(Source)
    ]
    + [("commit", pa.int64())]
)


def detection_schema(dims: int) -> pa.Schema:
    return pa.schema(
        {
            "source": pa.string(),
            "track": pa.int64(),
            "time": pa.float64(),
            "until": pa.float64(),
            "recorded": pa.float64(),
            "box": pa.list_(pa.float32(), 4),
            "score": pa.float32(),
            "vector": pa.list_(pa.float32(), dims),
            "thumbnail": pa.binary(),
            "commit": pa.int64(),
        }
    )


def among(column: str, values: Iterable[str | int]) -> str:
    """Return a filter for hashes or whole numbers."""
    literals = [
        f"'{bytes.fromhex(v).hex()}'" if isinstance(v, str) else str(int(v)) for v in values
    ]
    return f"{column} IN ({', '.join(literals)})" if literals else "false"


def all_of(*filters: str | None) -> str | None:
    return " AND ".join(f"({part})" for part in filters if part) or None


class Store:
    """``detections`` and ``sources``. A commit counts once its sources are written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not folder.is_dir():
            raise InputError(f"{folder}: this part of the index is missing")
        try:
            database = _connect(folder)
            self._detections = database.open_table("detections")
            self._sources = database.open_table("sources")
        except (ValueError, RuntimeError) as error:
            raise InputError(f"{folder}: the index's tables are damaged ({error})") from error
        self._known: tuple[int, dict[str, Source]] = (-1, {})
        self._commit = 0

    @classmethod
    def create(cls, folder: Path, dims: int) -> "Store":
        database = _connect(folder)
        database.create_table("detections", schema=detection_schema(dims))
        database.create_table("sources", schema=_SOURCES)
        return cls(folder)

    def refresh(self) -> None:
        """See what other processes have written."""
        self._detections.checkout_latest()
        self._sources.checkout_latest()

    def sources(self) -> dict[str, Source]:
        if self._known[0] != (version := self._sources.version):
            rows = self._sources.to_arrow().drop_columns("commit").to_pylist()
            known = (Source(**row | {"path": os.fsdecode(row["path"])}) for row in rows)
            self._known = version, {source.id: source for source in known}
        return self._known[1]

    def count(self, where: str | None = None) -> int:
        return self._detections.count_rows(where)

    def rows(self, columns: Sequence[str], where: str | None, limit: int | None = None) -> pa.Table:
        return self._scan(where).select(list(columns)).limit(limit).to_arrow()

    def batches(self, where: str | None, columns: Sequence[str] | None = None) -> Iterator[Any]:
        scan = self._scan(where).select(list(columns or self._detections.schema.names))
        yield from scan.limit(None).to_batches(2048)

    def nearest(
        self, vector: np.ndarray, count: int, where: str | None, exact: bool
    ) -> list[dict[str, Any]]:
        """Return the ``track``, ``_rowid`` and exact ``similarity`` of the best rows, in order."""
        query: Any = self._detections.search(vector, vector_column_name="vector")
        query = query.distance_type("dot").limit(count).select(["track", "_distance"])
        if exact:
            query = query.bypass_vector_index()
        else:
            query = query.nprobes(_PROBES).refine_factor(_RESCORED)
        hits = (query.where(where) if where else query).with_row_id(True).to_list()
        return [hit | {"similarity": 1 - hit["_distance"]} for hit in hits]

    def take(self, row_ids: Sequence[int]) -> list[dict[str, Any]]:
        """Return whole rows but for their vectors, in the order given."""
        if not row_ids:
            return []
        columns = [name for name in self._detections.schema.names if name != "vector"]
        query = self._detections.take_row_ids(list(row_ids)).select(columns).with_row_id()
        rows = {row["_rowid"]: row for row in query.to_list()}
        return [rows[row_id] for row_id in row_ids]

    def recover(self) -> None:
        """Drop the detections of a commit that a kill cut short. A writer calls this first."""
        self.refresh()
        self._commit = pc.max(self._sources.to_arrow()["commit"]).as_py() or 0
        self.delete(f"commit > {self._commit}")

    def delete(self, where: str) -> None:
        if self.count(where):
            self._detections.delete(where)

    def commit(
        self, detections: Iterable[pa.Table | pa.RecordBatch], sources: Iterable[Source]
    ) -> None:
        """Add detections, then the sources' progress that accounts for them."""
        self._commit += 1
        schema = self._detections.schema

        def stamped() -> Iterator[pa.RecordBatch]:
            for part in detections:
                commit = pa.array(np.full(len(part), self._commit))
                columns = [part[name] for name in schema.names[:-1]]
                yield from pa.table([*columns, commit], schema=schema).to_batches()

        if detections:
            self._detections.add(pa.RecordBatchReader.from_batches(schema, stamped()))
        rows = [vars(s) | {"path": os.fsencode(s.path), "commit": self._commit} for s in sources]
        merge = self._sources.merge_insert("id").when_matched_update_all()
        merge.when_not_matched_insert_all().execute(pa.Table.from_pylist(rows, _SOURCES))

    def compact(self) -> None:
        """Join small files, drop old versions, and add new rows to the ANN index."""
        # It warns of other readers and writers: ours try again, and the lock keeps them out.
        warnings.filterwarnings("ignore", r"optimize\(")
        for table in (self._detections, self._sources):
            table.optimize(
                cleanup_older_than=timedelta(0),
                delete_unverified=True,
                compaction_options={"target_rows_per_fragment": _FRAGMENT_ROWS},
            )

    def update_ann(self) -> None:
        """Build the ANN index once exact search is slow, and again whenever the rows double."""
        rows = self.count()
        name = f"ann_{int(math.log2(max(rows / EXACT_ROWS, 1)))}"
        built = [index.name for index in self._detections.list_indices()]
        if rows <= EXACT_ROWS or name in built:
            return
        for old in built:
            self._detections.drop_index(old)
        # One bit for each dimension is so quick to scan that half of a million rows can be probed.
        dims = self._detections.schema.field("vector").type.list_size
        kind = IvfSq if dims % 8 else partial(IvfRq, num_bits=1)
        config = kind("dot", max(rows // _PARTITION_ROWS, 1), max_iterations=10, sample_rate=48)
        self._detections.create_index("vector", config=config, name=name)

    def _scan(self, where: str | None) -> Any:
        return self._detections.search().where(where) if where else self._detections.search()


def _connect(folder: Path) -> Any:
    return lancedb.connect(folder, session=lancedb.Session(*_CACHE_BYTES))
