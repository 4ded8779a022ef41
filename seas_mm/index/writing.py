"""Turn the model's results into rows, and commit them every few seconds."""

import io
import time
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from seas_mm.footage.sampling import Frame
from seas_mm.images import thumbnail
from seas_mm.index.catalog import Source
from seas_mm.index.store import Store, among, detection_schema
from seas_mm.ingest.tracks import Tracker, max_gap, track_id

COMMIT_SECONDS = 2.0
_COMMITS_BETWEEN_UPKEEP = 200


class Writer:
    def __init__(self, store: Store, dims: int) -> None:
        self._store = store
        self._schema = detection_schema(dims)
        self._counts = {source.id: source.detections for source in store.sources().values()}
        self._rows: list[dict[str, Any]] = []
        self._sources: dict[str, Source] = {}
        self._tracker: Tracker | None = None
        self._committed_at = time.monotonic()
        self._commits = 0

    def restart(self, source: Source) -> None:
        """Drop what is stored of a source."""
        self.commit()
        self._store.delete(among("source", [source.id]))
        self._counts[source.id] = 0

    def add(self, source: Source, frame: Frame, found: Any) -> None:
        """Hold a frame's ``pred_instances``; ``advance`` must follow."""
        boxes, vectors = found.boxes, found.vectors
        tracks = self._tracks(source, frame, boxes, vectors)
        recorded = None if source.recorded is None else source.recorded + (frame.time or 0)
        shared = {
            "source": source.id,
            "time": frame.time,
            "until": frame.until,
            "recorded": recorded,
        }
        for track, box, score, vector in zip(
            tracks, boxes, found.scores.tolist(), vectors, strict=True
        ):
            picture = io.BytesIO()
            thumbnail(frame.pixels, box).save(picture, "JPEG", quality=80)
            own = {"track": track, "box": box, "score": score, "vector": vector}
            self._rows.append(shared | own | {"thumbnail": picture.getvalue()})
        self._counts[source.id] = self._counts.get(source.id, 0) + len(boxes)

    def advance(self, source: Source) -> None:
        """Record a source's progress, and commit if it is time."""
        self._sources[source.id] = replace(source, detections=self._counts.get(source.id, 0))
        if time.monotonic() - self._committed_at >= COMMIT_SECONDS:
            self.commit()
            if self._commits % _COMMITS_BETWEEN_UPKEEP == 0:
                self.upkeep()

    def commit(self) -> None:
        if self._sources:
            rows = [pa.Table.from_pylist(self._rows, self._schema)] if self._rows else []
            self._store.commit(rows, self._sources.values())
            self._rows, self._sources = [], {}
            self._commits += 1
        self._committed_at = time.monotonic()

    def upkeep(self) -> None:
        self._store.compact()
        self._store.update_ann()

    def _tracks(
        self, source: Source, frame: Frame, boxes: np.ndarray, vectors: np.ndarray
    ) -> list[int]:
        if frame.time is None or frame.until is None or source.fps is None:
            return [track_id(source.id, None, position) for position in range(len(boxes))]
        if self._tracker is None or self._tracker.source != source.id:
            earlier = []
            if self._counts.get(source.id):
                since = frame.time - 2 * max_gap(source.fps)
                recent = f"{among('source', [source.id])} AND until >= {since}"
                earlier = self._store.rows(["track", "until", "box", "vector"], recent).to_pylist()
            self._tracker = Tracker(source.id, source.fps, earlier)
        return self._tracker.link(frame.time, frame.until, boxes, vectors)
