"""Let the size of the people in some footage choose the scale at which a model sees it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from seas_mm.boxes import area, intersection, sides, zoom_of
from seas_mm.footage.files import is_video
from seas_mm.footage.video import Video
from seas_mm.images import read_image
from seas_mm.inference.embedder import Embedder

TINY_HEIGHT = 48
_SMALL_HEIGHT = 100
_FRAMES, _TRIALS = 8, 4
_MIN_GAIN, _MIN_SHARE = 3, 0.2
_MAX_SIDE = 4096
_LATEST = 600  # seconds; some streams must be read through to get there


def spread_frames(
    files: Sequence[Path], stream_fps: float | None, aspect: float | None
) -> Iterator[tuple[np.ndarray, str]]:
    """Yield a few frames from all over the footage, with their files' names."""
    places = (np.arange(_FRAMES) + 0.5) * len(files) / _FRAMES if files else np.zeros(0)
    for number in np.unique(places.astype(int)):
        with suppress(Exception):  # the run names the fault
            if not is_video(path := files[number]):
                yield read_image(path), str(path)
                continue
            video = Video(path, stream_fps, aspect)
            shares = places[places.astype(int) == number] % 1
            for second in np.unique(np.floor(shares * min(video.duration or 0, _LATEST))):
                yield video.at(second), str(path)


def at_best_scale(
    model: Embedder,
    frames: Sequence[tuple[np.ndarray, str]],
    load: Callable[[Sequence[int]], Embedder],
    progress: bool = False,
) -> Embedder:
    """Return the model at twice its scale if people are small, and that finds clearly more."""
    if model.scale is None or 2 * max(model.scale) > _MAX_SIDE:
        return model
    bar = partial(tqdm, unit="frame", leave=False, delay=2, disable=not progress)
    shown = bar(frames, "Measuring people")
    seen = [(frame, boxes) for frame in shown if (boxes := _found(model, *frame)) is not None]
    heights = _heights(seen, model.scale)
    if not seen or (heights and np.median(heights) >= _SMALL_HEIGHT):
        return model
    long_side, short_side = model.scale
    larger, gain, before = load((2 * long_side, 2 * short_side)), 0, 0
    trials = sorted(seen[::2] + seen[1::2], key=lambda one: not len(one[1]))[:_TRIALS]
    for frame, boxes in bar(trials, "Trying a larger scale"):
        if (more := _found(larger, *frame)) is not None:
            gain += _apart(more, boxes) - _apart(boxes, more)
            before += len(boxes)
    if gain < max(_MIN_GAIN, _MIN_SHARE * before):
        return model
    logging.getLogger("seas_mm").warning(
        f"People are small here: twice the model's scale finds {before + gain} in place of "
        f"{before} in {len(trials)} frames. So the model runs at --scale {2 * long_side} "
        f"{2 * short_side}, and takes up to four times as long as with {long_side} {short_side}."
    )
    return larger


def are_many_tiny(
    model: Embedder, frames: Sequence[tuple[np.ndarray, str]], scale: Sequence[int]
) -> bool:
    """Tell whether another model would lose many of this one's people at that scale."""
    seen = [(frame, boxes) for frame in frames if (boxes := _found(model, *frame)) is not None]
    heights = np.array(_heights(seen, scale))
    return bool((heights < TINY_HEIGHT).sum() >= max(_MIN_GAIN, _MIN_SHARE * len(heights)))


def _heights(seen: Sequence[tuple[tuple, np.ndarray]], scale: Sequence[int]) -> list[float]:
    return [
        height * zoom_of(pixels.shape[:2], scale)
        for (pixels, _), boxes in seen
        for height in sides(boxes)[:, 1]
    ]


def _found(model: Embedder, pixels: np.ndarray, name: str) -> np.ndarray | None:
    with suppress(Exception):  # the run names the fault
        return model.detect([model.prepare(pixels, name)])[0].boxes
    return None


def _apart(boxes: np.ndarray, others: np.ndarray) -> int:
    """Count the boxes that are none of the others, and no part of one."""
    smaller = np.minimum(area(boxes)[:, None], area(others))
    return int((intersection(boxes[:, None], others) < 0.7 * smaller).all(1).sum())
