"""Choose the frames of a video that the model has to see."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from seas_mm.changes import are_alike, sketch_of
from seas_mm.errors import InputError
from seas_mm.footage.choosing import next_sample as next_sample
from seas_mm.footage.video import Video

MAX_SKIP = 30.0  # seconds; bounds both a slow drift and the work that a kill loses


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
            sketch = sketch_of(pixels) if skip_unchanged else None
            if held and time - held_at < MAX_SKIP and are_alike(sketch, reference):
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
            sketch = sketch_of(video.pixels(decoded))
            if not are_alike(sketch, first := sketch if first is None else first):
                break
            count += 1
    return count
