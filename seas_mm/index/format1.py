"""Read an index of format 1, which is two LanceDB tables, to migrate it."""

import io
import math
import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

os.environ.setdefault("LANCEDB_LOG", "off")  # its errors are raised too

import lancedb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from PIL import Image

from seas_mm.errors import InputError, StorageError
from seas_mm.footage.describing import described
from seas_mm.footage.fingerprints import stamp_of, veiled
from seas_mm.footage.frames import frame_of
from seas_mm.footage.source import Source
from seas_mm.images import thumbnail
from seas_mm.index.committer import Committer
from seas_mm.index.ledger import Recording
from seas_mm.index.manifest import Manifest, Vet
from seas_mm.index.parts import damaged
from seas_mm.index.recognition import Recogniser
from seas_mm.index.shard import Shard, spans_of
from seas_mm.ingest.rows import row_schema
from seas_mm.ingest.tracks import detection_id

_MAX_JPEG_ERROR = 10  # of 255, on average


class Tables:
    """``sources`` are plain rows. A commit counted once its sources were written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with self._explained():
            database = lancedb.connect(folder)
            self._detections = database.open_table("detections")
            sources = database.open_table("sources")
            self.sources = sources.to_arrow().to_pylist()
            self._written = max(v["timestamp"] for v in sources.list_versions()).timestamp()
            self.embed_dims = self._detections.schema.field("vector").type.list_size
        self._last_commit = max((row["commit"] for row in self.sources), default=0)

    def kept(self) -> dict[str, Source]:
        """Return the sources that are not forgotten."""
        rows = (row | {"path": os.fsdecode(row["path"])} for row in self.sources)
        return {
            row["id"]: Source(**{name: row[name] for name in row.keys() & Source._fields})
            for row in rows
            if not row["forgotten"]
        }

    def batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        with self._explained():
            scan = self._detections.search().where(f"commit <= {self._last_commit}")
            yield from scan.select(columns).limit(None).to_batches(2048)

    def copy_to(self, committer: Committer) -> None:
        kept, started = self.kept(), time.time()
        recogniser = Recogniser(committer.ledger, committer.memo)
        for row in self.sources:
            recording = Recording(row["id"], row["digest"], row["size"], os.fsdecode(row["path"]))
            if source := kept.get(row["id"]):
                committer.ledger.put(recording._replace(place=veiled(source.path)))
                committer.put(_completed(source._replace(indexed=started), recogniser))
            else:
                committer.ledger.put(
                    recording._replace(forgotten_until=math.inf, begun_by=self._written)
                )
        self._copy_rows(committer)
        for source in kept.values():
            if source.fps and source.duration is None:
                _follow_unfinished(source, committer, recogniser)

    def _copy_rows(self, committer: Committer) -> None:
        kept = pa.array(committer.sources, pa.string())
        calibrated = self._calibrated_until(committer.manifest)
        schema, positions = row_schema(self.embed_dims), Counter[tuple]()
        for rows in self.batches([*schema.names[1:], "commit"]):
            rows = rows.filter(pc.is_in(rows["source"], kept))
            ids = []
            for frame in zip(rows["source"].to_pylist(), rows["time"].to_pylist(), strict=True):
                ids.append(detection_id(*frame, positions[frame]))
                positions[frame] += 1
            table = pa.table([ids, *rows.columns[:-1]], schema=schema)
            is_new = pc.greater(rows["commit"], calibrated).cast(pa.int64())
            committer.append(table.append_column("commit", is_new))
        committer.write_rows()

    def _calibrated_until(self, manifest: Manifest) -> int:
        """Return the last commit whose rows the threshold was measured on.

        Forgetting joined all that stayed into commit 1, so after that no count may fit.
        """
        if manifest.calibration is None:
            return 0
        counts = Counter(n for rows in self.batches(["commit"]) for n in rows["commit"].to_pylist())
        size, commits = manifest.calibration.detections, sorted(counts)
        totals = dict(zip(commits, accumulate(counts[n] for n in commits), strict=True))
        last = max((n for n, total in totals.items() if total <= size), default=0)
        has_forgotten_since = self.folder.name != "tables-1" and totals.get(last) != size
        return min(last, 1) if has_forgotten_since else last

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, RuntimeError, OSError, KeyError) as error:
            raise damaged(self.folder, str(error).splitlines()[0][:200]) from error


def read(
    path: Path, stated: dict[str, Any], generations: list[Path], vet: Vet
) -> tuple[Tables, Manifest]:
    """Return the tables that the manifest at ``path`` names, or else the only ones there are."""
    named = path.with_name(f"tables-{stated.get('generation')}")
    if named not in generations and len(generations) != 1:
        raise StorageError(
            f"{path}: lost or damaged, and it is unclear which tables are the index's; restore it "
            "from a backup. Nothing was changed"
        )
    tables, manifest = Tables(named if named in generations else generations[0]), None
    with suppress(KeyError, TypeError, ValueError):
        manifest = Manifest.from_fields(stated | {"model_is_partial": True})
        manifest = replace(manifest, embed_dims=tables.embed_dims)
    return tables, vet(tables.folder, manifest if named in generations else None)


def _completed(source: Source, recogniser: Recogniser) -> Source:
    """Give a source its camera and date, and another try at what could not be read."""
    if source.recorded is not None:
        source = source._replace(dated_by="creation_time" if source.fps else "device")
    if source.problem:
        source = source.reopened()
    with suppress(InputError, OSError):
        if recogniser.state(source) == "present":
            return described(source)
    # Without a stamp, its header is read when the file is next seen.
    return described(source._replace(stamp=""), readable=False)


def _follow_unfinished(source: Source, committer: Committer, recogniser: Recogniser) -> None:
    """Take the trail of a video that was being recorded, if its file is still that recording.

    Once its header is rewritten, only the thumbnails can tell.
    """
    spans = spans_of(committer.shards, source.id)
    samples = [(shard, row) for shard, rows in spans for row in (rows.start, rows.stop - 1)]
    with suppress(InputError, OSError):
        is_present = recogniser.state(source) == "present"
        if is_present or (samples and all(_shows(source, *sample) for sample in samples)):
            recording = committer.ledger.recording(source.id)
            recogniser.adopt(recording, Path(source.path), stamp_of(source.path))


def _shows(source: Source, shard: Shard, row: int) -> bool:
    now = np.asarray(thumbnail(frame_of(source, shard.times[row]), shard.boxes[row]), float)
    stored = np.asarray(Image.open(io.BytesIO(shard.value("thumbnail", row))))
    return now.shape == stored.shape and np.abs(now - stored).mean() < _MAX_JPEG_ERROR
