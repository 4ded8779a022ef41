"""What one worker does: load the model, make sure of its files, and read them piece by piece."""

import logging
import pickle
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from logging.handlers import QueueHandler
from queue import SimpleQueue

import pyarrow as pa

from seas_mm.cluster.messages import OTHER_CONTENT, Piece, Recipe
from seas_mm.errors import InputError, one_line
from seas_mm.footage.fingerprints import digest_of, size_in, stamp_of
from seas_mm.inference.embedder import Embedder, load_embedder
from seas_mm.ingest.jobs import Batch, Job
from seas_mm.ingest.pipeline import ingest

PIECE_SECONDS, PIECE_BYTES = 1.0, 256 << 10


class Worker:
    def __init__(self, recipe: Recipe, model: bytes, device: str) -> None:
        self._notes: SimpleQueue[logging.LogRecord] = SimpleQueue()
        logging.getLogger("seas_mm").addHandler(QueueHandler(self._notes))
        self.model = _loaded(recipe, model, device)
        self._jobs: dict[str, Job] = {}
        self._batches: Iterator[Batch] = iter(())

    def look(self, jobs: Iterable[bytes]) -> list[int | str]:
        """Return for each job the size of its file here, or why that is not the driver's."""
        self._jobs = {}
        return [self._look(pickle.loads(job)) for job in jobs]

    def begin(self, ids: Iterable[str]) -> None:
        self._batches = ingest([self._jobs[id] for id in ids], self.model)

    def read(self) -> Piece:
        """Read on for a moment. Nothing is read unasked, so a slow committer holds workers back."""
        batches, size, due = [], 0, time.monotonic() + PIECE_SECONDS
        for batch in self._batches:
            batches.append(batch)
            size += 0 if batch.rows is None else batch.rows.get_total_buffer_size()
            if size >= PIECE_BYTES or time.monotonic() >= due:
                break
        notes = [self._notes.get().getMessage() for _ in range(self._notes.qsize())]
        ended = [batch.source.id for batch in batches if batch.rows is None]
        return Piece(pickle.dumps(list(_joined(batches))), notes, ended)

    def _look(self, job: Job) -> int | str:
        try:
            stamp, size = stamp_of(job.path), size_in(job.stamp)
            # A copy has another stamp, and so has a file that is still being recorded.
            if stamp != job.stamp:
                if size_in(stamp) < size or digest_of(job.path, size) != job.source.digest:
                    return OTHER_CONTENT
                job = replace(job, stamp=stamp) if size_in(stamp) == size else job
        except (OSError, InputError) as error:
            return one_line(job.path, error).removeprefix(f"{job.path}: ")
        self._jobs[job.source.id] = job
        return size_in(stamp)


def _loaded(recipe: Recipe, content: bytes, device: str) -> Embedder:
    if recipe.is_pickle:
        model = pickle.loads(content)
    else:
        with tempfile.TemporaryFile() as file:  # without a name, so that a kill leaves nothing
            file.write(content)
            file.flush()
            path = f"/dev/fd/{file.fileno()}"
            try:
                model = load_embedder(path, device, recipe.precision, recipe.scale)
            except InputError as error:
                raise InputError(str(error).replace(path, recipe.name)) from error
        model.name = recipe.name
    if model.identity != recipe.identity:
        raise InputError(f"{recipe.name} is another model there than on the driver")
    return model


def _joined(batches: list[Batch]) -> Iterator[Batch]:
    """Make one batch of a file's frames: the committer pays by the batch."""
    for _, group in groupby(batches, lambda batch: (batch.source.id, batch.rows is None)):
        own = list(group)
        if own[0].rows is None:
            yield from own
            continue
        rows = pa.RecordBatch.from_struct_array(
            pa.concat_arrays([b.rows.to_struct_array() for b in own if b.rows is not None])
        )
        skipped = sum(batch.skipped for batch in own)
        yield Batch(own[-1].source, rows, skipped, frames=len(own))
