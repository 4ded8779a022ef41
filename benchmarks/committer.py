"""Measure the driver of a Ray run, with workers that cost nothing.

A minute of a video is indexed once with a fake model. Workers then hand back those rows for every
file, four frames at a time. The driver does all that it does for real: it plans, links sightings
across files, commits, merges and fits its metric.
"""

import argparse
import pickle
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
from unittest.mock import patch

import av
import numpy as np
import pyarrow as pa

from benchmarks.generated import DIMS, Crowd, RandomModel
from benchmarks.measure import machine, own_gb, timed
from seas_mm.api import PersonIndex
from seas_mm.cluster import messages, worker
from seas_mm.cluster.options import RayOptions
from seas_mm.footage.fingerprints import Fingerprint, digest_of
from seas_mm.footage.sampling import sample
from seas_mm.footage.video import Video
from seas_mm.inference.embedder import People
from seas_mm.ingest.jobs import Batch, Job
from seas_mm.ingest.rows import as_lists, as_matrix, rows_of
from seas_mm.ingest.tracks import Tracker

SECONDS, PEOPLE, STAY, PIECE = 60, 6, 20, 4
MANY_WORKERS = 200


def minute_of(video: Path) -> list[pa.RecordBatch]:
    """Return the pieces of a minute in which six people at a time each cross in 20 seconds."""
    tracker, stream, crowd = Tracker(1), np.random.default_rng(0), Crowd(DIMS)
    rows, lanes, people = [], np.arange(PEOPLE), crowd.people(0)
    for second, frame in zip(range(SECONDS), sample(Video(video), 1, 0, False), strict=False):
        turn, step = np.divmod(second + 3 * lanes + 1, STAY)
        corners = np.c_[20 * step, 50 * lanes]
        vectors = crowd.seen_again(people[PEOPLE * turn + lanes], stream, 0.23)
        found = People(np.c_[corners, corners + np.array([48, 128])], np.ones(PEOPLE), vectors)
        rows.append(rows_of("", frame, found, tracker))
    return pa.Table.from_batches(rows).combine_chunks().to_batches(PIECE * PEOPLE)


class Replay(RandomModel):
    def __init__(self, pieces: list[pa.RecordBatch]) -> None:
        super().__init__()
        self._pieces = [pa.concat_batches([piece]) for piece in pieces]

    def __setstate__(self, state: dict[str, Any]) -> None:
        """On a worker, take the place of decoding, the model and the tracker."""
        vars(self).update(state)
        vars(worker).update(ingest=self.batches, _joined=iter, PIECE_SECONDS=0)

    def batches(self, jobs: Iterable[Job], model: object = None) -> Iterator[Batch]:
        for job in jobs:
            source = job.source._replace(width=768, height=576)
            salt = int(source.id[:15], 16)
            for number, rows in enumerate(self._pieces, 1):
                own = {name: rows[name].to_numpy() ^ salt for name in ("id", "track")}
                own["source"] = pa.repeat(source.id, len(rows))
                own["vector"] = as_lists(np.roll(as_matrix(rows["vector"]), salt % 1021, 1))
                columns = [own.get(name, rows[name]) for name in rows.schema.names]
                frames = number * PIECE
                source = source._replace(frames=frames, detections=frames * PEOPLE)
                source = source._replace(resume_at=frames, last_time=frames - 1)
                yield Batch(source, pa.record_batch(columns, rows.schema), frames=PIECE)
            yield Batch(source._replace(resume_at=None))


class ManyWorkers:
    """Stands in for Ray, with more workers than fit here. Their cost counts as the driver's."""

    waiting = 0

    def __init__(self, model: Replay, scratch: Path) -> None:
        self._model, self.scratch, self._has_begun = model, scratch, False
        self._tasks: deque[Iterator[Batch]] = deque()
        self._busy: deque[Iterator[Batch]] = deque()

    def send(self, message: object) -> None:
        if isinstance(message, messages.Task):
            self._tasks.append(self._model.batches([pickle.loads(message.job)]))

    def receive(self, timeout: float) -> object:
        if not self._has_begun:
            self._has_begun = True
            return messages.Staffed(MANY_WORKERS)
        if self._tasks and len(self._busy) < MANY_WORKERS:
            self._busy.append(self._tasks.popleft())
        batch = next(batches := self._busy.popleft())
        if batch.rows is not None:
            self._busy.append(batches)
        return messages.Read(pickle.dumps([batch]))

    def close(self) -> None:
        pass


def write_files(folder: Path, cameras: Sequence[int], minutes: int) -> None:
    for camera in cameras:
        (folder / f"camera{camera}").mkdir(parents=True)
        for minute in range(minutes):
            path = folder / f"camera{camera}" / f"2026-03-01_14-{minute:02}-00.mp4"
            noise = np.random.default_rng([camera, minute]).integers(0, 255, (16, 16, 3), np.uint8)
            with av.open(str(path), "w") as container:
                stream = container.add_stream("mpeg4", 1, width=16, height=16)
                for _ in range(SECONDS):
                    container.mux(stream.encode(av.VideoFrame.from_ndarray(noise, "bgr24")))
                container.mux(stream.encode())


def measure(name: str, model: Replay, folder: Path, cameras: int, minutes: int) -> None:
    index, footage = PersonIndex(folder / name, model), folder / f"{name}.footage"
    write_files(footage, [0], 1)
    with closing(index.watch(footage, interval=0, ray=RayOptions(workers=2))) as passes:
        next(passes)  # starts Ray
        write_files(footage, range(1, cameras + 1), minutes)
        seconds, report = timed(lambda: next(passes))
    snapshot = index.folder.snapshot()
    assert not report.problems and snapshot.metric
    size = sum(part.size for part in snapshot.state.parts) / snapshot.count
    print(
        f"{name}: {report.detections / seconds:,.0f} detections/s over {report.detections:,} in "
        f"{report.files} files; {size / 1e3:.1f} kB each; {own_gb():.2f} GB of memory at the end",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="of a minute or more, and 450x400 or larger")
    parser.add_argument("--cameras", type=int, default=50)
    parser.add_argument("--minutes", type=int, default=10, choices=range(1, 61), metavar="N")
    args = parser.parse_args()
    print(machine())
    size = args.video.stat().st_size
    seconds = min(
        timed(lambda: (digest_of(args.video, size), Fingerprint.of(args.video)))[0]
        for _ in range(5)
    )
    print(f"recognising a cached file: {size / seconds / 1e6:.0f} MB/s")
    from benchmarks.committer import Replay  # under the name by which a worker finds it

    model, site = Replay(minute_of(args.video)), (args.cameras, args.minutes)
    with (
        tempfile.TemporaryDirectory() as folder,
        patch("seas_mm.cluster.crew.Link", return_value=ManyWorkers(model, Path(folder))),
    ):
        measure(f"{MANY_WORKERS} workers, simulated", model, Path(folder), *site)
    with tempfile.TemporaryDirectory() as folder:
        measure("two workers, through Ray", model, Path(folder), *site)


if __name__ == "__main__":
    main()
