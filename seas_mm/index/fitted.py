"""The fitted metric, and what a search needs of each shard under it, as Arrow rows."""

import json
from functools import cached_property

import numpy as np
import pyarrow as pa

from seas_mm.evaluation.fitted_metric import FittedMetric
from seas_mm.index.codes import Codes
from seas_mm.index.runs import Runs, run_arrays
from seas_mm.ingest.rows import as_lists, as_matrix

_FORMAT_2_BITS = 1024


def metric_table(metric: FittedMetric) -> pa.Table:
    columns = {"origin": metric.origin, "matrix": as_lists(metric.matrix)}
    return pa.table(columns, metadata={"facts": json.dumps(metric.facts)})


def metric_from_rows(rows: pa.RecordBatch) -> FittedMetric:
    facts = json.loads(rows.schema.metadata[b"facts"])
    return FittedMetric(rows["origin"].to_numpy(), as_matrix(rows["matrix"]), **facts)


def fitted_table(
    shard: str, vectors: np.ndarray, metric: FittedMetric, tracks: np.ndarray
) -> pa.Table:
    """Return one row, of lists: some have an item for each detection, and some for each run."""
    projected = metric.project(vectors)
    lengths = np.linalg.norm(projected, axis=1).clip(1e-12)
    arrays = {"length": lengths} | run_arrays(projected / lengths[:, None], tracks)
    columns = {name: as_lists(array.reshape(1, -1)) for name, array in arrays.items()}
    return pa.table(columns, metadata={"shard": shard})


class FittedRows:
    """The lengths and codes of one shard's vectors in the metric. ``shard`` is its part's name."""

    def __init__(self, rows: pa.RecordBatch) -> None:
        self._rows = rows
        self.shard: str = rows.schema.metadata[b"shard"].decode()
        self._has_runs = "run" in rows.schema.names  # format 2 wrote a row for each detection
        self.lengths = self._array("length") if self._has_runs else rows["length"].to_numpy()

    @cached_property
    def codes(self) -> Runs | Codes:
        if self._has_runs:
            return Runs({name: self._array(name) for name in self._rows.schema.names})
        return Codes(self._rows, _FORMAT_2_BITS)

    def _array(self, name: str) -> np.ndarray:
        return as_matrix(self._rows[name])[0]
