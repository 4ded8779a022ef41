"""Divide a frame of any size and shape into parts that look like ordinary frames.

The first tile is the whole frame. Each further level halves the tiles, until they show the frame
at about its own size. Someone who is too tall for the overlap of one level is found in another.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from seas_mm.boxes import zoom_of

ORDINARY = 1024, 640  # the width and height of the largest frame that needs no tiles
_MAX_PIXELS = 17_000_000  # two frames of 4K; a larger picture is seen at this size
_OVERLAP = 0.06, 0.12  # on each side of a tile's core, in the core's usual width and height
USUAL_INPUT, _COARSE_INPUT, _STEP = (704, 512), (512, 384), 64
# The detector was trained on squeezed frames, so it prefers people too thin to people too wide.
_MAX_SQUEEZE, _MAX_STRETCH = 1.4, 1.15


class Tile(NamedTuple):
    """Boxes are x1, y1, x2, y2 in the frame's pixels.

    Attributes:
        core: the part that it answers for. The cores of one level fill the frame.
        window: the part that the detector sees: the core, and an overlap.
        input_size: the width and height that the window is resized to.
    """

    core: tuple[int, int, int, int]
    window: tuple[int, int, int, int]
    input_size: tuple[int, int]
    is_finest: bool


def zoom_for(size: Sequence[int], scale: Sequence[int] | None) -> float:
    """Return how many times as large a frame is taken to be: to fit ``scale``, if there is one."""
    return zoom_of(size, scale) if scale else min(math.sqrt(_MAX_PIXELS / math.prod(size)), 1.0)


@lru_cache(64)
def tiles_of(width: int, height: int, zoom: float = 1.0) -> tuple[Tile, ...]:
    """Return the tiles of a frame that is taken for ``zoom`` times as large, the coarsest first."""
    size, tiles = np.array([width, height]), list[Tile]()
    finest = np.ceil(size * zoom / ORDINARY - 1e-6).astype(int).clip(1, size)
    for level in reversed(range(math.ceil(math.log2(finest.max())) + 1)):
        counts = -(-finest // 2**level)
        overlap = np.ceil(np.multiply(_OVERLAP, ORDINARY) * 2**level / zoom).astype(int)
        # All windows of a level have one size, so the network is compiled for it once.
        extent = np.minimum(-(-size // counts) + overlap * np.minimum(counts - 1, 2), size)
        input_size = _input_size(extent * zoom, _COARSE_INPUT if level else USUAL_INPUT)
        for place in np.ndindex(*counts):
            start, end = size * place // counts, size * np.add(place, 1) // counts
            corner = (start - overlap).clip(0, size - extent)
            core, window = (*start, *end), (*corner, *(corner + extent))
            tiles.append(Tile(_whole(core), _whole(window), input_size, level == 0))
    return tuple(tiles)


def _input_size(extent: np.ndarray, largest: tuple[int, int]) -> tuple[int, int]:
    across, down = np.minimum(largest / extent, 1)
    zooms = min(across, _MAX_STRETCH * down), min(down, _MAX_SQUEEZE * across)
    width, height = np.ceil(extent * zooms / _STEP - 1e-6).clip(2) * _STEP
    return int(width), int(height)


def _whole(box: tuple) -> tuple[int, int, int, int]:
    x1, y1, x2, y2 = map(int, box)
    return x1, y1, x2, y2
