"""Add footage to an index."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

from tqdm import tqdm

from seas_mm.errors import InputError
from seas_mm.footage.files import find_footage
from seas_mm.index.catalog import Catalog
from seas_mm.index.folder import IndexFolder
from seas_mm.index.reading import IndexReport, Reader, Step
from seas_mm.index.writing import Writer
from seas_mm.inference.embedder import Embedder
from seas_mm.ingest.prefetch import prefetch

MAX_FPS = 1000


def add_footage(
    folder: IndexFolder,
    model: Embedder,
    paths: Iterable[str | Path],
    fps: float,
    stream_fps: float | None,
    skip_unchanged: bool,
    include_forgotten: bool,
    progress: bool,
) -> IndexReport:
    for rate in (fps, 1 if stream_fps is None else stream_fps):
        if not (math.isfinite(rate) and 0 < rate <= MAX_FPS):
            raise InputError(f"a frame rate must lie above 0 and up to {MAX_FPS}, unlike {rate}")
    report = IndexReport()

    def complain(problem: str) -> None:
        report.problems.append(problem)
        if progress:
            tqdm.write(f"skipped: {problem}", sys.stderr)

    with folder.writing() as (manifest, store):
        files, report.other_files = find_footage(paths, complain)
        catalog = Catalog(store.sources().values())
        options = fps, stream_fps, skip_unchanged, include_forgotten
        reader = Reader(catalog, report, complain, *options)
        writer = Writer(store, manifest.embed_dims)
        due = dict(zip(files, accumulate(map(reader.estimate, files)), strict=True))
        total = max(due.values(), default=0)
        with tqdm(total=total, unit="frame", disable=not progress, smoothing=0.05) as bar:

            def steps() -> Iterator[Step]:
                for step in reader.steps(files, lambda path: bar.update(due[path] - bar.n)):
                    if step.frame:
                        bar.update(min(1 + step.frame.skipped, total - bar.n))
                    yield step

            batches = _prepared_batches(steps(), model, complain)
            # On a CPU the model has every core, and a decoding thread costs more than it saves.
            for batch in batches if model.on_cpu else prefetch(batches, depth=2):
                _store_batch(batch, model, writer, report)
        writer.commit()
        writer.upkeep()
    return report


def _prepared_batches(
    steps: Iterator[Step], model: Embedder, complain: Callable[[str], None]
) -> Iterator[list[tuple[Step, Any]]]:
    batch = []
    for step in steps:
        try:
            batch.append((step, step.frame and model.prepare(step.frame.pixels, step.source.path)))
        except InputError as error:
            complain(str(error))
        if len(batch) == model.batch_size:
            yield batch
            batch = []
    yield batch


def _store_batch(
    batch: list[tuple[Step, Any]],
    model: Embedder,
    writer: Writer,
    report: IndexReport,
) -> None:
    inputs = [prepared for _, prepared in batch if prepared]
    results = iter(model.detect(inputs) if inputs else ())
    for step, _ in batch:
        if step.restarts:
            writer.restart(step.source)
        if step.frame:
            found = next(results)
            writer.add(step.source, step.frame, found)
            report.frames += 1
            report.skipped_frames += step.frame.skipped
            report.detections += len(found.boxes)
        writer.advance(step.source)
