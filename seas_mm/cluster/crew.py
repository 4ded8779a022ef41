"""Ray's workers, as the committer's process sees them: jobs go out, and batches come back."""

import logging
import math
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from seas_mm.cluster import messages
from seas_mm.cluster.link import Link
from seas_mm.cluster.options import RayOptions
from seas_mm.errors import InputError
from seas_mm.footage.fingerprints import size_in
from seas_mm.footage.source import Source
from seas_mm.inference.embedder import Embedder
from seas_mm.ingest.jobs import Batch, Job

MAX_DEATHS = 3
# Each worker is planned ahead for by two long videos, or by as many frames of shorter files.
_JOBS_A_WORKER, LONG_FRAMES, _MIN_FRAMES = 2, 512, 16


class ClusterError(InputError):
    """Ray or its workers cannot go on."""


@dataclass
class _Out:
    """A job with the workers. Its source is as far as its batches have come back."""

    job: Job
    weight: int
    deaths: int = 0
    has_died: bool = False


class Crew:
    """Ray starts when this is made, and ends with ``close``."""

    def __init__(self, options: RayOptions, device: str | None, precision: str | None) -> None:
        self._options, self._device, self._precision = options, device, precision
        self._notes: set[str] = set()
        self._start()

    def close(self) -> None:
        self._link.close()

    def wait_for_ray(self) -> None:
        while not self._workers:
            list(self._receive(1))

    def readers(self, model: Embedder, resumed: Callable[[Job], Job]) -> "Crew":
        """Begin a run. ``resumed`` gives a job the tracks of what is stored of its source."""
        if self._sent not in (None, model.identity):  # later footage has chosen the scale
            self.close()
            self._start()
        self._model, self._resumed = model, resumed
        self.wait_for_ray()
        return self

    def give(self, job: Job) -> Iterator[Batch | None]:
        if self._sent is None:
            self._send_model()
        self._out[job.source.id] = out = _Out(job, _weight(job.source))
        self._load += out.weight
        self._post(out)
        while self._load > self._workers * _JOBS_A_WORKER * LONG_FRAMES:
            yield from self._receive(1)
        for _ in range(self._link.waiting):  # planning may be the slower side
            yield from self._receive(0)

    def finish(self, source: str | None = None) -> Iterator[Batch | None]:
        while self._out if source is None else source in self._out:
            yield from self._receive(1)

    def _start(self) -> None:
        self._link = Link(self._options, self._device)
        self._out: dict[str, _Out] = {}
        self._sent: str | None = None
        self._workers = self._load = 0

    def _send_model(self) -> None:
        """A model of ours goes as a checkpoint. A caller's own class can only be pickled."""
        model, file = self._model, self._link.scratch / "model.pth"
        is_pickle = not type(model).__module__.startswith("seas_mm.")
        if not is_pickle:
            model.save(file)
        else:
            try:
                file.write_bytes(pickle.dumps(model))
            except (pickle.PicklingError, TypeError, AttributeError) as error:
                raise ClusterError(f"{model.name}: cannot be sent to workers ({error})") from error
        facts = model.name, model.identity, model.scale, self._precision
        self._link.send(messages.Recipe(str(file), is_pickle, *facts))
        self._sent = model.identity

    def _post(self, out: _Out) -> None:
        job = out.job
        is_light = job.source.fps is None and not out.has_died  # alone, it shows if it is to blame
        file = str(job.path), size_in(job.stamp)
        self._link.send(messages.Task(job.source.id, *file, is_light, pickle.dumps(job)))

    def _receive(self, timeout: float) -> Iterator[Batch | None]:
        match self._link.receive(timeout):
            case None:
                yield None
            case messages.Read(batches):
                yield from map(self._noted, pickle.loads(batches))
            case messages.Lost(ids):
                for id in ids:
                    yield from self._try_again(self._out[id])
            case messages.Unseen(id, why):
                job = self._out[id].job
                yield self._noted(Batch(job.source, problem=f"{job.path}: {_unseen(job, why)}"))
            case messages.Staffed(workers):
                self._workers = workers
            case messages.Note(text) if text not in self._notes:
                self._notes.add(text)
                logging.getLogger("seas_mm").warning(text)
            case messages.Failed(text):
                raise ClusterError(" ".join(text.split()))

    def _noted(self, batch: Batch) -> Batch:
        out = self._out[batch.source.id]
        if batch.rows is None:
            self._load -= self._out.pop(batch.source.id).weight
        else:
            out.job, out.deaths = replace(out.job, source=batch.source), 0
        return batch

    def _try_again(self, out: _Out) -> Iterator[Batch]:
        """Go on from what came back, as a later run would."""
        job = out.job
        out.deaths, out.has_died = out.deaths + 1, True
        if job.source.resume_at is None:  # a picture, of which only the end was still to come
            yield self._noted(Batch(job.source))
        elif out.deaths >= MAX_DEATHS:
            why = f"{MAX_DEATHS} workers in a row died at the same place; a later run tries again"
            yield self._noted(Batch(job.source, problem=f"{job.path}: {why}"))
        else:
            out.job = self._resumed(job)
            self._post(out)


def _weight(source: Source) -> int:
    seconds = (source.duration or math.inf) - (source.resume_at or 0) if source.fps else 0
    return round(min(max(seconds * source.rate, _MIN_FRAMES), LONG_FRAMES))


def _unseen(job: Job, why: str) -> str:
    with suppress(OSError):
        if job.is_untouched():
            return f"the workers cannot see this file ({why}); they need it under the same path"
    return "changed while it was read; a later run goes on"
