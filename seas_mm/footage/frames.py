"""Read a source's frame again, as it was indexed."""

import numpy as np

from seas_mm.footage.source import Source
from seas_mm.footage.video import Video
from seas_mm.images import read_image


def frame_of(source: Source, time: float | None) -> np.ndarray:
    if time is None:
        return read_image(source.path)
    return Video(source.path, source.stream_fps, source.aspect).at(time)
