"""Decide what a run has to read of each file, and keep the sources' paths up to date."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from seas_mm.errors import InputError, StorageError, one_line
from seas_mm.footage.describing import Stated, described
from seas_mm.footage.files import is_video
from seas_mm.footage.fingerprints import size_in, stamp_of, veiled
from seas_mm.footage.key_gap import key_gap_of
from seas_mm.footage.path_times import time_in_path
from seas_mm.footage.source import Source
from seas_mm.footage.video import Video
from seas_mm.index.committer import Committer
from seas_mm.index.ledger import Recording
from seas_mm.index.recognition import Recogniser
from seas_mm.index.report import IndexReport
from seas_mm.index.shard import last_seen
from seas_mm.ingest.jobs import Job, tail_of
from seas_mm.motion import max_gap

MAX_FPS = 1000
_MAX_COPIES = 16  # a camera that shows nothing may write thousands


@dataclass(frozen=True)
class Settings:
    """How a run reads footage: the arguments of ``PersonIndex.add``."""

    fps: float = 1.0
    stream_fps: float | None = None
    aspect: float | None = None
    skip_unchanged: bool = True
    include_forgotten: bool = False
    stated: Stated = Stated()  # noqa: RUF009  (it is frozen)
    keyframes: bool = False

    def __post_init__(self) -> None:
        for rate in (self.fps, 1 if self.stream_fps is None else self.stream_fps):
            if not (math.isfinite(rate) and 0 < rate <= MAX_FPS):
                raise InputError(
                    f"a frame rate must lie above 0 and up to {MAX_FPS}, unlike {rate}"
                )


class Planner:
    def __init__(
        self,
        committer: Committer,
        settings: Settings,
        report: IndexReport,
        complain: Callable[[str], None],
    ) -> None:
        self._committer, self._settings = committer, settings
        self._report, self._complain = report, complain
        self._sources = committer.sources
        self._recogniser = Recogniser(committer.ledger, committer.memo)
        self._ids = {s.path: s.id for s in self._sources.values() if not s.overwritten}
        self._copied = {path: s.id for s in self._sources.values() for path in s.copies}
        self._started = time.time()

    def estimate(self, path: Path) -> int:
        """Guess how many frames of a file are left to sample, without opening a known one."""
        with suppress(Exception):  # ``jobs`` names the fault
            source, stamp = self._at(path), stamp_of(path)
            if source and size_in(source.stamp) == size_in(stamp):
                left = 0 if source.resume_at is None else source.length - source.resume_at
                return max(round(left * (source.fps or 0)), 0)
            if self._committer.memo.has_seen(path, stamp):
                return 0
            duration = Video(path, self._settings.stream_fps).duration if is_video(path) else 0
            left = (duration or 0) - (source.length if source else 0)
            return max(round(left * self._settings.fps), 1)
        return 0

    def jobs(self, paths: Sequence[Path]) -> Iterator[Job | str]:
        """Yield jobs, and the id of a source whose earlier job must be done before going on."""
        planned: set[str] = set()
        for path in paths:
            job = None
            with self._naming_faults(path):
                stamp, source = stamp_of(path), self._at(path)
                found = None
                if source and source.stamp == stamp:
                    id = source.id
                else:
                    found = self._recogniser.identify(path, stamp, self._has_left)
                    id = found[0].id
                if id in planned:  # from another file of this recording
                    yield id
                source = self._source(*found, path, stamp) if found else self._sources[id]
                job = source and self._job(source, path, stamp)
            if job:
                planned.add(job.source.id)
                yield self.resumed(self._restarted(job))
            self._committer.commit_if_due()

    def resumed(self, job: Job) -> Job:
        """Return the job with the stored tracks that it goes on from."""
        source, earlier = job.source, []
        if source.fps and source.detections:
            self._committer.write_rows()
            since = (source.resume_at or 0) - max_gap(source.rate)
            earlier = last_seen(self._committer.shards, source.id, since)
        return replace(job, earlier=tuple(earlier))

    @contextmanager
    def _naming_faults(self, path: Path) -> Iterator[None]:
        """Let no fault of one file end the run."""
        try:
            yield
        except StorageError:
            raise
        except Exception as error:
            self._complain(one_line(path, error))

    def _source(
        self, recording: Recording, is_fullest: bool, path: Path, stamp: str
    ) -> Source | None:
        """Return the source of a file that is new here or has changed, unless it is left out."""
        if (before := self._at(path)) and before.id != recording.id:
            self._committer.put(before._replace(overwritten=True))
            self._report.overwritten += 1
        copied = self._sources.get(self._copied.get(str(path), ""))
        if copied and copied.id != recording.id:
            self._committer.put(_without_copy(copied, str(path)))
        source = self._sources.get(recording.id)
        if source is None:
            return self._new_source(recording, is_fullest, path, stamp)
        moved, grown = source.path != str(path), source.digest != recording.digest
        if not is_fullest:
            self._report.known += 1
            if not moved:
                raise InputError(f"{path}: shorter than when it was indexed; its sightings stay")
            self._put(_with_copy(source, str(path)))
            return None
        old = source
        stays_too = moved and not self._has_left(source.id)
        if stays_too and not grown and not _is_better_dated(source, path):
            return _with_copy(source, str(path))
        source = _without_copy(source, str(path))._replace(
            path=str(path), stamp=stamp, overwritten=False
        )
        if grown:
            source = source.reopened()._replace(digest=recording.digest)
            source = source if source.key_gap is None else _with_key_gap(source)
        if moved or grown or not old.stamp:  # it was away when its index was migrated
            source = described(source, keep_path_date=Path(old.path).name == path.name)
            self._committer.ledger.put(recording._replace(place=veiled(path)))
        self._report.moved += moved
        self._put(source := _with_copy(source, old.path) if stays_too else source)
        return source

    def _new_source(
        self, recording: Recording, is_fullest: bool, path: Path, stamp: str
    ) -> Source | None:
        settings = self._settings
        until = None if settings.include_forgotten else recording.forgotten_until
        if until is not None:
            # Forgotten by date, it may since have been recorded past that date.
            if not (is_fullest and recording.unread and until < math.inf):
                self._report.forgotten += 1
                return None
        elif not is_fullest:
            recording = self._recogniser.adopt(recording, path, stamp)
        source = Source(recording.id, recording.digest, str(path), stamp, indexed=self._started)
        if is_video(path):
            source = source._replace(
                fps=settings.fps,
                stream_fps=settings.stream_fps,
                aspect=settings.aspect,
                forgotten_until=until or 0.0,
            )
        self._ids[source.path] = source.id
        self._committer.ledger.put(recording._replace(place=veiled(path)))
        source = described(source._replace(timezone=settings.stated.timezone))
        return _with_key_gap(source) if settings.keyframes and source.fps else source

    def _job(self, source: Source, path: Path, stamp: str) -> Job | None:
        settings = self._settings
        source = settings.stated.applied(source)
        if source.id in self._sources:
            self._put(source)
        if source.resume_at is not None or self._restarts(source):
            tail, rebuilds = tail_of(path, stamp), self._committer.manifest.rebuilds
            return Job(source, path, stamp, tail, settings.skip_unchanged, rebuilds=rebuilds)
        self._report.known += 1
        lacks_frames = source.rate < (source.fps or 0) and not settings.keyframes
        self._report.other_rate += source.fps not in (None, settings.fps) or lacks_frames
        if source.fps and settings.aspect:
            self._report.other_aspect += source.aspect != settings.aspect
        if source.problem:
            raise InputError(f"{path}: {source.problem}")
        return None

    def _restarts(self, source: Source) -> bool:
        return self._settings.include_forgotten and source.forgotten_until > 0

    def _restarted(self, job: Job) -> Job:
        """Return the job from the start, if its forgotten part is to be taken back."""
        if not self._restarts(source := job.source):
            return job
        self._committer.remove([], {source.id: math.inf})
        source = source._replace(frames=0, skipped=0, detections=0, last_time=None)
        self._put(source := source._replace(resume_at=0.0, forgotten_until=0.0, problem=None))
        return replace(job, source=source)

    def _put(self, source: Source) -> None:
        self._committer.put(source)
        self._ids[source.path] = source.id

    def _at(self, path: Path) -> Source | None:
        source = self._sources.get(self._ids.get(str(path), ""))
        return source if source and source.path == str(path) and not source.overwritten else None

    def _has_left(self, id: str) -> bool:
        if source := self._sources.get(id):
            return self._recogniser.state(source) != "present"
        return self._committer.ledger.recording(id).forgotten_until is not None


def _with_copy(source: Source, path: str) -> Source:
    if path in source.copies or len(source.copies) >= _MAX_COPIES:
        return source
    return source._replace(copies=(*source.copies, path))


def _without_copy(source: Source, path: str) -> Source:
    return source._replace(copies=tuple(copy for copy in source.copies if copy != path))


def _is_better_dated(source: Source, copy: Path) -> bool:
    """Tell whether a copy not seen before is more likely the recorder's own file."""
    is_new = _with_copy(source, str(copy)) != source
    return is_new and source.dated_by in (None, "creation_time") and bool(time_in_path(copy))


def _with_key_gap(source: Source) -> Source:
    return source._replace(key_gap=key_gap_of(Path(source.path), source.stream_fps))
