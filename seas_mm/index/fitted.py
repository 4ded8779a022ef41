"""The fitted metric, and what a search needs of each shard under it, as Arrow rows."""

import json
from functools import cached_property

import numpy as np
import pyarrow as pa

from seas_mm.evaluation.fitted_metric import FittedMetric
from seas_mm.index.codes import FITTED_BITS, Codes, with_codes
from seas_mm.ingest.rows import as_lists, as_matrix


def metric_table(metric: FittedMetric) -> pa.Table:
    columns = {"origin": metric.origin, "matrix": as_lists(metric.matrix)}
    return pa.table(columns, metadata={"facts": json.dumps(metric.facts)})


def metric_from_rows(rows: pa.RecordBatch) -> FittedMetric:
    facts = json.loads(rows.schema.metadata[b"facts"])
    return FittedMetric(rows["origin"].to_numpy(), as_matrix(rows["matrix"]), **facts)


def fitted_table(
    shard: str, vectors: np.ndarray, metric: FittedMetric, tracks: np.ndarray | None = None
) -> pa.Table:
    projected = metric.project(vectors)
    lengths = np.linalg.norm(projected, axis=1).clip(1e-12)
    rows = pa.table({"length": lengths}, metadata={"shard": shard})
    return with_codes(rows, projected / lengths[:, None], FITTED_BITS)


class FittedRows:
    """The lengths and codes of one shard's vectors in the metric. ``shard`` is its part's name."""

    def __init__(self, rows: pa.RecordBatch) -> None:
        self._rows = rows
        self.shard: str = rows.schema.metadata[b"shard"].decode()
        self.lengths: np.ndarray = rows["length"].to_numpy()

    @cached_property
    def codes(self) -> Codes:
        return Codes(self._rows, FITTED_BITS)
