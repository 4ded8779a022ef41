"""Add footage to an index: plan, ingest, commit."""

import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from seas_mm.boxes import sides, zoom_of
from seas_mm.cluster.crew import ClusterError, Crew
from seas_mm.errors import InputError
from seas_mm.footage.files import find_footage
from seas_mm.index.committer import Committer
from seas_mm.index.fitting import Learner
from seas_mm.index.planning import Planner, Settings
from seas_mm.index.report import IndexReport
from seas_mm.inference.embedder import Embedder
from seas_mm.ingest.jobs import Batch, Job
from seas_mm.ingest.readers import OwnReader
from seas_mm.ingest.rows import as_matrix
from seas_mm.ingest.scaling import TINY_HEIGHT


class Run:
    """Finds the footage when it is made, so that a mistake shows before a model is loaded.

    One that ``is_watching`` prints no problems, since its watcher leaves out those that will pass.
    """

    def __init__(
        self,
        paths: Iterable[str | Path],
        exclude: Sequence[str],
        settings: Settings,
        progress: bool,
        is_watching: bool = False,
    ) -> None:
        self.report = IndexReport()
        self.settings, self.progress, self._is_watching = settings, progress, is_watching
        found = find_footage(paths, self._complain, exclude)
        self.files = found.files
        self.report.other_files, self.report.excluded = found.others, found.excluded
        self.report.system_files = list(map(str, found.system))
        if settings.stated.start is not None and len(found.files) > 1:
            raise InputError(f"--start dates one file, but these are {len(found.files)} files")

    def take(self, files: list[Path], skip_unchanged: bool) -> None:
        """Read these files next, under the very names given, and count on in the same report."""
        self.files, self.settings = files, replace(self.settings, skip_unchanged=skip_unchanged)

    def add_to(
        self, committer: Committer, model: Embedder, crew: Crew | None = None
    ) -> IndexReport:
        """Read with the model here, or have the crew read with copies of it."""
        planner = Planner(committer, self.settings, self.report, self._complain)
        learner = Learner(committer)
        readers = crew.readers(model, planner.resumed) if crew else OwnReader(model)
        estimates = {path: planner.estimate(path) if self.progress else 0 for path in self.files}
        total = sum(estimates.values())
        with tqdm(
            total=total,
            unit="frame",
            disable=not total,
            smoothing=0.05,
            leave=not self._is_watching,
        ) as bar:
            left: dict[str, int] = {}

            def store(batches: Iterable[Batch | None]) -> None:
                for batch in batches:
                    if batch:
                        self._store(batch, committer)
                        bar.update(_progress(batch, left))
                        learner.note(0 if batch.rows is None else len(batch.rows))
                    committer.commit_if_due()

            try:
                for job in planner.jobs(self.files):
                    if isinstance(job, Job):
                        left[job.source.id] = estimates[job.path]
                    store(readers.give(job) if isinstance(job, Job) else readers.finish(job))
                store(readers.finish())
            except ClusterError:
                committer.commit()  # what came back is sound
                raise
            bar.update(total - bar.n)
        committer.commit_and_merge()
        learner.finish()
        return self.report

    def _store(self, batch: Batch, committer: Committer) -> None:
        source, report = batch.source, self.report
        if batch.problem:
            self._complain(batch.problem)
        if source.id not in committer.sources:
            recording = committer.ledger.recording(source.id)
            if not source.frames:
                if source.forgotten_until and source.resume_at is None:  # nothing past the date
                    committer.ledger.put(recording._replace(unread=False))
                    report.forgotten += 1
                return
            committer.ledger.put(recording._replace(forgotten_until=None))
        source = committer.sources.get(source.id, source).read_as_far_as(source)
        committer.put(source if batch.rows is None else source._replace(extended=time.time()))
        if batch.rows is None:
            report.files += 1
            report.undated += source.recorded is None
            return
        committer.append(batch.rows)
        report.frames += batch.frames
        report.skipped_frames += batch.skipped
        report.detections += len(batch.rows)
        zoom = zoom_of((source.width, source.height), committer.manifest.scale)
        heights = sides(as_matrix(batch.rows["box"]))[:, 1] * zoom
        report.small_people += int((heights < TINY_HEIGHT).sum())

    def _complain(self, problem: str) -> None:
        self.report.problems.append(problem)
        if self.progress and not self._is_watching:
            tqdm.write(f"skipped: {problem}", sys.stderr)


def _progress(batch: Batch, left: dict[str, int]) -> int:
    """Take the batch's samples off its file's estimate, and return how many that were."""
    if batch.rows is None:
        return left.pop(batch.source.id)
    done = min(batch.frames + batch.skipped, left[batch.source.id])
    left[batch.source.id] -= done
    return done
