"""Detections as Arrow rows."""

import numpy as np
import pyarrow as pa

from seas_mm.footage.sampling import Frame
from seas_mm.images import as_jpeg, thumbnail
from seas_mm.inference.embedder import People
from seas_mm.ingest.colours import colours_of
from seas_mm.ingest.tracks import Seen, Tracker, detection_id


def row_schema(dims: int) -> pa.Schema:
    """A row's frame stands for all from ``time`` to ``until``, which are null for a still."""
    return pa.schema(
        {
            "id": pa.int64(),
            "source": pa.string(),
            "track": pa.int64(),
            "time": pa.float64(),
            "until": pa.float64(),
            "box": pa.list_(pa.float32(), 4),
            "score": pa.float32(),
            "vector": pa.list_(pa.float32(), dims),
            "thumbnail": pa.binary(),
        }
    )


def rows_of(
    source: str, frame: Frame, people: People, tracker: Tracker, rebuilds: int = 0
) -> pa.RecordBatch:
    boxes, vectors = (np.asarray(part, np.float32) for part in (people.boxes, people.vectors))
    if not np.isfinite(vectors).all():
        raise ValueError("the model's output is not finite")
    count = len(boxes)
    ids = tracks = [detection_id(source, frame.time, n, rebuilds) for n in range(count)]
    jpegs = [as_jpeg(thumbnail(frame.pixels, box), quality=80) for box in boxes]
    if frame.time is not None and frame.until is not None:
        found = list(map(Seen, ids, [frame.time] * count, boxes, vectors, map(colours_of, jpegs)))
        tracks = tracker.link(found, frame.until)
    columns = {
        "id": ids,
        "source": [source] * count,
        "track": tracks,
        "time": [frame.time] * count,
        "until": [frame.until] * count,
        "box": as_lists(boxes),
        "score": people.scores,
        "vector": as_lists(vectors),
        "thumbnail": jpegs,
    }
    return pa.RecordBatch.from_pydict(columns, row_schema(vectors.shape[1]))


def as_lists(matrix: np.ndarray) -> pa.FixedSizeListArray:
    return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])


def as_matrix(lists: pa.FixedSizeListArray) -> np.ndarray:
    """Return a view, without copying."""
    return lists.flatten().to_numpy().reshape(len(lists), lists.type.list_size)
