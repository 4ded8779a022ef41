"""Who reads a run's files: this process, or workers."""

from collections.abc import Iterator
from typing import Protocol

from seas_mm.footage.fingerprints import size_in
from seas_mm.inference.embedder import Embedder
from seas_mm.ingest.jobs import Batch, Job
from seas_mm.ingest.pipeline import ingest

# Files are hashed a few ahead of the model, so that they are still cached when it reads them.
_JOBS_AT_ONCE, _BYTES_AT_ONCE = 64, 1 << 29


class Readers(Protocol):
    """Each job's batches come in order, and end with one that has no rows.

    A batch must be stored before the next is asked for. None says that a while passed without one.
    """

    def give(self, job: Job) -> Iterator[Batch | None]:
        """Take a job, and yield what is read until there is room for another."""

    def finish(self, source: str | None = None) -> Iterator[Batch | None]:
        """Yield what is read until the job of this source is done, or else every job."""


class OwnReader:
    """Reads in this process, a few files at a time, so that pictures can share a batch."""

    def __init__(self, model: Embedder) -> None:
        self._model = model
        self._jobs: dict[str, Job] = {}

    def give(self, job: Job) -> Iterator[Batch]:
        self._jobs[job.source.id] = job
        size = sum(size_in(job.stamp) for job in self._jobs.values())
        if len(self._jobs) >= _JOBS_AT_ONCE or size >= _BYTES_AT_ONCE:
            yield from self.finish()

    def finish(self, source: str | None = None) -> Iterator[Batch]:
        if source is None or source in self._jobs:
            jobs, self._jobs = self._jobs, {}
            yield from ingest(jobs.values(), self._model)
