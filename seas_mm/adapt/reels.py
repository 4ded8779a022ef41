"""Footage as runs of frames in time, and an order that spreads a budget over all of it."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise, takewhile, zip_longest
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from seas_mm.datasets import tracks
from seas_mm.datasets.videos import by_names
from seas_mm.errors import one_line
from seas_mm.footage.cameras import camera_of
from seas_mm.footage.files import is_video
from seas_mm.footage.sampling import sample
from seas_mm.footage.video import Video
from seas_mm.images import read_image

STRETCH = 20  # seconds: long enough to see someone turn and pass other backgrounds
_MAX_FPS = 3  # more frames of one second only repeat each other
_GOLDEN = (math.sqrt(5) - 1) / 2
Complain = Callable[[str], None]


@dataclass
class Reel:
    """A video, or numbered pictures with their ``times``."""

    camera: str
    files: list[str]
    seconds: float
    times: list[float] = field(default_factory=list)
    stream_fps: float | None = None
    aspect: float | None = None

    def stretches(self) -> list[int]:
        """Return the numbers of those that hold a frame."""
        whole = range(math.ceil(self.seconds / STRETCH))
        return sorted({int(time // STRETCH) for time in self.times} or whole)

    def samples(self, fps: int) -> int:
        """Return how many frames it has at this rate, changed or not."""
        return len({int(time * fps) for time in self.times}) or round(self.seconds * fps)

    def frames(self, stretch: int, fps: int, complain: Complain) -> Iterator["Picked"]:
        """Yield a stretch's samples, without those of a video in which nothing changed."""
        start, end = stretch * STRETCH, (stretch + 1) * STRETCH
        if not self.times:
            yield from _readable(self._of_video(start, end, fps), self.files[0], complain)
            return
        first, last = np.searchsorted(self.times, [start, end])
        _, places = np.unique(np.multiply(self.times[first:last], fps) // 1, return_index=True)
        for place in first + places:
            name, time = self.files[place], self.times[place]
            yield from _readable((Picked(read_image(n), time, n) for n in [name]), name, complain)

    def _of_video(self, start: float, end: float, fps: int) -> Iterator["Picked"]:
        frames = sample(Video(self.files[0], self.stream_fps, self.aspect), fps, start, True)
        for frame in takewhile(lambda frame: (frame.time or 0) < end, frames):
            yield Picked(frame.pixels, frame.time or 0, self.files[0])


class Picked(NamedTuple):
    pixels: np.ndarray
    time: float
    file: str


def _readable(frames: Iterator[Picked], file: str, complain: Complain) -> Iterator[Picked]:
    try:
        yield from frames
    except Exception as error:  # no file's fault ends the run
        complain(one_line(file, error))


def reels_of(
    files: Sequence[Path], stream_fps: float | None, aspect: float | None, complain: Complain
) -> list[Reel]:
    reels, pictures = [], []
    for path in files:
        if not is_video(path):
            pictures.append(tracks.Frame(PurePosixPath(path)))
            continue
        try:
            video = Video(path, stream_fps, aspect)
            seconds = video.duration or max(time for time, _ in video.samples(1, 0, False)) + 1
            reels.append(Reel(camera_of(path), [str(path)], seconds, [], stream_fps, aspect))
        except Exception as error:
            complain(one_line(path, error))
    runs = by_names(pictures, False, "the pictures") if pictures else {}
    return reels + [_of_pictures(name, frames, stream_fps) for name, frames in runs.items()]


def _of_pictures(name: str, frames: Sequence[tracks.Frame], rate: float | None) -> Reel:
    """Without a time in their names or a stated rate, the usual step counts as a second."""
    if all(frame.seconds is not None for frame in frames):
        times = np.array([frame.seconds for frame in frames], float)
    else:
        numbers = [frame.number or 0 for frame in frames]
        steps = Counter(b - a for a, b in pairwise(sorted(set(numbers))))
        usual = steps.most_common(1)[0][0] if steps else 1
        times = np.array(numbers, float) / (usual if name == "stills" else rate or usual)
    order, times = times.argsort(kind="stable"), np.sort(times - times.min())
    files = [str(frames[place].name) for place in order]
    return Reel(name, files, len(np.unique(times // 1)), times.tolist())


def rate_for(reels: Sequence[Reel], budget: int) -> int:
    """Return the samples a second: one, or more where the footage is short."""
    return int(np.clip(budget // max(sum(reel.seconds for reel in reels), 1), 1, _MAX_FPS))


def spread(reels: Sequence[Reel]) -> list[tuple[int, int]]:
    """Order all (reel, stretch) so that any first few are from every camera and all over time."""
    by_camera: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for number, reel in enumerate(reels):
        by_camera[reel.camera] += [(number, stretch) for stretch in reel.stretches()]
    orders = [_scattered(own) for own in by_camera.values()]
    turns = zip_longest(*_scattered(orders))
    return list(filter(None, chain.from_iterable(turns)))


def _scattered(items: list[Any]) -> list[Any]:
    """Return the items so that each lay far from those before it."""
    places = (np.arange(1, len(items) + 1) * _GOLDEN % 1).argsort().argsort()
    return [items[place] for place in places]
