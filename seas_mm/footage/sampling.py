"""Choose the frames of a video that the model has to see."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from seas_mm.errors import InputError
from seas_mm.footage.choosing import next_sample as next_sample
from seas_mm.footage.video import Video

MAX_SKIP = 30.0  # seconds; bounds both a slow drift and the work that a kill loses
_SKETCH_SIDE = 640
_PATCH = 5  # of the sketch's pixels: about the head and shoulders of the smallest person
_MIN_CHANGE = 10  # of 255, in a patch's mean


@dataclass
class Frame:
    """A picture to index. It stands for the ``skipped`` unchanged samples up to ``until``.

    ``following`` is the time of the next such frame, if there is one.
    """

    pixels: np.ndarray
    time: float | None = None
    until: float | None = None
    skipped: int = 0
    following: float | None = None


def sample(
    video: Video, fps: float, start: float, skip_unchanged: bool, keyframes: bool = False
) -> Iterator[Frame]:
    """Yield one frame of each 1 / fps seconds, but for those with no local change.

    With ``keyframes``, only key frames count.
    Starting at any frame's ``following`` gives the same frames as reading on.
    """
    held, held_at, reference = None, 0.0, None
    try:
        for time, decoded in video.samples(fps, start, keyframes):
            pixels = video.pixels(decoded)
            sketch = _sketch(pixels) if skip_unchanged else None
            if held and time - held_at < MAX_SKIP and _alike(sketch, reference):
                held.until, held.skipped = time, held.skipped + 1
                continue
            if held:
                held.following = time
                yield held
            held, held_at, reference = Frame(pixels, time, time), time, sketch
    except (InputError, OSError):
        yield from filter(None, [held])
        raise
    yield from filter(None, [held])


def frames_until_change(video: Video) -> int:
    """Count the frames at a video's start that all look alike."""
    first, count = None, 0
    with suppress(InputError):
        for _, decoded in video.frames():
            sketch = _sketch(video.pixels(decoded))
            if not _alike(sketch, first := sketch if first is None else first):
                break
            count += 1
    return count


def _sketch(pixels: np.ndarray) -> np.ndarray:
    # A whole factor is much the fastest for OpenCV.
    zoom = 1 / max(1, min(round(max(pixels.shape) / _SKETCH_SIDE), *pixels.shape[:2]))
    small = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return cv2.blur(small, (_PATCH, _PATCH))


def _alike(a: np.ndarray | None, b: np.ndarray | None) -> bool:
    if a is None or b is None or a.shape != b.shape:
        return False
    return cv2.norm(a, b, cv2.NORM_INF) < _MIN_CHANGE
