"""Index one camera's files with one and with two one-core Ray workers, and without Ray."""

import argparse
import os
import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import av
import numpy as np

from benchmarks.measure import machine, new_process, timed
from seas_mm.api import PersonIndex
from seas_mm.cluster.options import RayOptions
from seas_mm.footage.sampling import sample
from seas_mm.footage.video import Video
from seas_mm.inference.embedder import Embedder, load_embedder

FPS, FILE_SECONDS, WARM_UP = 10, 5, 2


def cut_up(video: Path, folder: Path) -> list[Path]:
    """Write the video as a recorder would, in an even number of short files."""
    frames, paths = [frame.pixels for frame in sample(Video(video), FPS, 0, False)], []
    for number in range(len(frames) // (2 * FPS * FILE_SECONDS) * 2):
        minute, second = divmod(number * FILE_SECONDS, 60)
        paths.append(path := folder / f"2026-03-01_14-{minute:02}-{second:02}.mp4")
        with av.open(str(path), "w") as container:
            stream = container.add_stream("libx264", FPS, options={"preset": "veryfast"})
            stream.height, stream.width = frames[0].shape[:2]
            for pixels in frames[number * FPS * FILE_SECONDS :][: FPS * FILE_SECONDS]:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "bgr24")))
            container.mux(stream.encode())
    return paths


def rate(index: PersonIndex, files: list[Path], ray: RayOptions | bool) -> float:
    """Return the frames a second of a watch's second pass. The first starts and warms up."""
    (folder := index.folder.path.with_suffix(".footage")).mkdir()
    with closing(index.watch(folder, FPS, skip_unchanged=False, interval=0, ray=ray)) as passes:
        times = []
        for part in (files[:WARM_UP], files[WARM_UP:]):
            for path in part:
                os.link(path, folder / path.name)
            seconds, report = timed(lambda: next(passes))
            times.append(seconds)
            assert not report.problems, report.problems
    speed = report.frames / seconds
    start = times[0] - WARM_UP * FPS * FILE_SECONDS / speed
    print(f"{index.folder.path.name}: {speed:.2f} frames/s, after {start:.0f} s to start")
    return speed


@cache
def _bare(checkpoint: Path, video: Path) -> tuple[Embedder, list[Any]]:
    import torch

    model = load_embedder(checkpoint, "cpu")
    torch.set_num_threads(1)
    return model, [model.prepare(frame.pixels, "") for frame in sample(Video(video), 9, 0, False)]


def _bare_rate(checkpoint: Path, video: Path) -> float:
    model, frames = _bare(checkpoint, video)
    return len(frames) / timed(lambda: [model.detect([frame]) for frame in frames])[0]


def ceiling(checkpoint: Path, video: Path) -> float:
    """Return what a second process gains with the bare model: cores share caches and memory."""
    with new_process() as one, new_process() as other:
        rates = [
            sum(job.result() for job in [p.submit(_bare_rate, checkpoint, video) for p in used])
            for used in ([one, other], [one], [one, other])
        ]
    return rates[2] / rates[1]


def rows(index: PersonIndex) -> tuple[np.ndarray, np.ndarray, dict]:
    snapshot = index.folder.snapshot()
    ids, tracks, vectors = (
        np.concatenate([getattr(shard, name) for shard in snapshot.shards])
        for name in ("ids", "tracks", "vectors")
    )
    links = {id: source.links for id, source in snapshot.sources.items()}
    return np.c_[ids, tracks][ids.argsort()], vectors[ids.argsort()], links


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("video", type=Path)
    args = parser.parse_args()
    print(machine())
    scale = load_embedder(args.checkpoint).scale
    ways = {"one worker": RayOptions(None, 1, 1), "two workers": RayOptions(None, 2, 1)}
    with tempfile.TemporaryDirectory() as folder:
        files, rates, found = cut_up(args.video, Path(folder)), [], []
        for name in (*ways, "without Ray"):
            index = PersonIndex(Path(folder, name), args.checkpoint, "cpu", scale=scale)
            rates.append(rate(index, files, ways.get(name, False)))
            found.append(rows(index))
        print(f"bare model: two processes reach {ceiling(args.checkpoint, files[0]):.2f}x one")
        size = sum(part.size for part in index.folder.snapshot().state.parts)
    print(f"two workers: {rates[1] / rates[0]:.2f}x one, {rates[1] / rates[2]:.2f}x without Ray")
    (tracks, vectors, links), (own_tracks, own_vectors, own_links) = found[1:]
    if is_same := np.array_equal(tracks, own_tracks) and links == own_links:
        print(f"vectors differ by {np.abs(vectors - own_vectors).max():.1g} at most")
    print(f"the same tracks and {sum(map(len, links.values()))} links as without Ray: {is_same}")
    print(f"{len(tracks)} detections, {size / len(tracks) / 1e3:.1f} kB each in the index")


if __name__ == "__main__":
    main()
