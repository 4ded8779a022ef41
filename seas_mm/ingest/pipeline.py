"""Run a model over files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from seas_mm.errors import InputError, one_line
from seas_mm.footage.sampling import Frame, next_sample, sample
from seas_mm.footage.source import Source
from seas_mm.footage.video import Video
from seas_mm.images import read_image
from seas_mm.inference.embedder import Embedder, People, Streaming
from seas_mm.ingest.jobs import Batch, Job
from seas_mm.ingest.prefetch import prefetch
from seas_mm.ingest.rows import rows_of
from seas_mm.ingest.tracks import Tracker


def ingest(jobs: Iterable[Job], model: Embedder) -> Iterator[Batch]:
    """Yield a batch for each frame, and one at each file's end. A fault ends only its own file."""
    for group in _groups((step for job in jobs for step in _Reading(job).steps(model)), model):
        results = iter(_detect([step.prepared for step in group if step.frame], model))
        for step in group:
            if step.frame is None:
                yield step.reading.end()
            elif isinstance(found := next(results), Exception):
                step.reading.fault = found
            elif not step.reading.fault:
                yield from step.reading.advance(step.frame, found)


def _groups(steps: Iterator["_Step"], model: Embedder) -> Iterator[list["_Step"]]:
    if isinstance(model, Streaming):
        return prefetch(([step] for step in steps), model.frames_ahead)
    groups = iter(lambda: list(islice(steps, model.batch_size)), [])
    # On a CPU the model has every core, and a decoding thread costs more than it saves.
    return groups if model.on_cpu else prefetch(groups, depth=2)


@dataclass
class _Reading:
    """One file's progress.

    Attributes:
        damage: why it can never be read further.
        interruption: why decoding stopped. The frames before count, and a later run goes on.
        fault: why a frame gave no rows. No frame after it counts in this run.
    """

    job: Job
    damage: InputError | None = None
    interruption: Exception | None = None
    fault: Exception | None = None
    is_over: bool = False
    source: Source = field(init=False)

    def __post_init__(self) -> None:
        self.source = self.job.source
        self._tracker = Tracker(self.source.rate, self.job.earlier)

    def steps(self, model: Embedder) -> Iterator["_Step"]:
        skips = self.job.skip_unchanged
        prepare = model.stream(skips) if isinstance(model, Streaming) else model.prepare
        try:
            for frame in self._frames():
                self._check_intact()
                if self.fault:
                    break
                yield _Step(self, frame, prepare(frame.pixels, str(self.job.path)))
            self._check_intact()
            # A file that grew meanwhile has more to come, and a half-written end is no damage.
            self.is_over = self.job.is_untouched()
        except Exception as error:
            self.interruption = error
        yield _Step(self)

    def advance(self, frame: Frame, people: People) -> Iterator[Batch]:
        source = self.source
        try:
            rows = rows_of(source.id, frame, people, self._tracker, self.job.rebuilds)
        except Exception as error:
            self.fault = error
            return
        # A video counts as whole only once its end has been checked.
        end = None if frame.until is None else next_sample(frame.until, source.fps or 1)
        self.source = source._replace(
            height=frame.pixels.shape[0],
            width=frame.pixels.shape[1],
            resume_at=frame.following or end,
            last_time=frame.until,
            frames=source.frames + 1,
            skipped=source.skipped + frame.skipped,
            detections=source.detections + len(rows),
        )
        yield Batch(self.source, rows, frame.skipped)

    def end(self) -> Batch:
        path = self.job.path
        if error := self.fault or self.interruption:
            return Batch(self.source, problem=one_line(path, error))
        if not self.is_over:
            return Batch(self.source)
        problem = str(self.damage) if self.damage else None
        cause = problem and problem.removeprefix(f"{path}: ")
        return Batch(self.source._replace(resume_at=None, problem=cause), problem=problem)

    def _frames(self) -> Iterator[Frame]:
        source, path = self.job.source, self.job.path
        if source.fps is None:
            yield Frame(read_image(path))
            return
        video = Video(path, source.stream_fps, source.aspect)
        start = max(source.resume_at or 0, source.forgotten_until)
        keyframes = source.key_gap is not None
        try:
            yield from sample(video, source.fps, start, self.job.skip_unchanged, keyframes)
        except InputError as error:
            if isinstance(error.__cause__, MemoryError):  # not the file's fault
                raise
            self.damage = error

    def _check_intact(self) -> None:
        if not self.job.is_intact():
            raise InputError(f"{self.job.path}: changed while it was read; a later run goes on")


@dataclass
class _Step:
    """A frame on its way through the model; without one, the end of its file."""

    reading: _Reading
    frame: Frame | None = None
    prepared: Any = None


def _detect(prepared: list[Any], model: Embedder) -> list[People | Exception]:
    try:
        return list(model.detect(prepared)) if prepared else []
    except Exception as error:
        if len(prepared) == 1:
            return [error]
    return [_detect([one], model)[0] for one in prepared]  # to find the picture at fault
