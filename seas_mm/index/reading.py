"""Walk through footage, yielding what is new."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from seas_mm.errors import InputError
from seas_mm.footage.files import is_video, photo_date
from seas_mm.footage.fingerprints import stamp_of
from seas_mm.footage.sampling import Frame, next_sample, sample
from seas_mm.footage.video import Video
from seas_mm.images import read_image
from seas_mm.index.catalog import Catalog, Source


@dataclass
class IndexReport:
    """What one run did. ``problems`` names each file that could not be read, or not whole."""

    files: int = 0
    frames: int = 0
    skipped_frames: int = 0
    detections: int = 0
    known: int = 0
    moved: int = 0
    overwritten: int = 0
    forgotten: int = 0
    other_rate: int = 0
    other_files: int = 0
    problems: list[str] = field(default_factory=list)


@dataclass
class Step:
    """A frame, if any, and its source as it stands once that frame is stored.

    ``restarts`` says that the source's earlier detections must go first.
    """

    source: Source
    frame: Frame | None = None
    restarts: bool = False


@dataclass
class Reader:
    catalog: Catalog
    report: IndexReport
    complain: Callable[[str], None]
    fps: float
    stream_fps: float | None
    skip_unchanged: bool
    include_forgotten: bool

    def estimate(self, path: Path) -> int:
        """Guess how many frames of a file are left to sample."""
        with suppress(InputError, OSError):
            source = self.catalog.unchanged(path)
            start = source.resume_at if source else 0.0
            if start is not None and is_video(path):
                duration = Video(path, self.stream_fps).duration or 0
                return max(round((duration - start) * ((source and source.fps) or self.fps)), 1)
            return int(start is not None)
        return 0

    def steps(self, paths: Sequence[Path], finished: Callable[[Path], None]) -> Iterator[Step]:
        for path in paths:
            try:
                yield from self._file(path)
            except InputError as error:
                self.complain(str(error))
            except OSError as error:
                self.complain(f"{path}: cannot be read ({error.strerror})")
            finished(path)

    def _file(self, path: Path) -> Iterator[Step]:
        source, changes = self.catalog.recognise(path)
        self.report.overwritten += sum(change.overwritten for change in changes)
        self.report.moved = self.catalog.moved
        yield from map(Step, changes)
        if self.include_forgotten and (source.forgotten or source.forgotten_until):
            source = Source(source.id, source.digest, source.size, str(path), stamp_of(path)[1])
            self.catalog.update(source)
            yield Step(source, restarts=True)
        if source.forgotten:
            self.report.forgotten += 1
        elif source.resume_at is None:
            self.report.known += 1
            self.report.other_rate += source.fps not in (None, self.fps)
            if source.problem:
                raise InputError(f"{path}: {source.problem}")
        else:
            for step in self._video(source, path) if is_video(path) else self._still(source, path):
                self.catalog.update(step.source)
                yield step

    def _still(self, source: Source, path: Path) -> Iterator[Step]:
        frame = Frame(read_image(path))
        self.report.files += 1
        yield Step(replace(_with(source, frame), recorded=photo_date(path)), frame)

    def _video(self, source: Source, path: Path) -> Iterator[Step]:
        video = Video(path, source.stream_fps or self.stream_fps)
        fps, start = source.fps or self.fps, max(source.resume_at or 0, source.forgotten_until)
        facts = {name: getattr(video, name) for name in ("stream_fps", "duration", "recorded")}
        source = replace(source, fps=fps, **facts)
        self.report.files += 1
        try:
            for frame in sample(video, fps, start, self.skip_unchanged):
                source = _with(source, frame)
                yield Step(source, frame)
        except InputError as error:
            if source.frames:
                problem = str(error).removeprefix(f"{path}: ")
                yield Step(replace(source, resume_at=None, problem=problem))
            raise
        yield Step(replace(source, resume_at=None))


def _with(source: Source, frame: Frame) -> Source:
    # A video counts as whole only once its end has been checked.
    end = None if frame.until is None else next_sample(frame.until, source.fps or 1)
    return replace(
        source,
        height=frame.pixels.shape[0],
        width=frame.pixels.shape[1],
        resume_at=frame.following or end,
        last_time=frame.until,
        frames=source.frames + 1,
        skipped=source.skipped + frame.skipped,
    )
