"""Videos for the tests."""

from fractions import Fraction

import av
import numpy as np

from seas_mm.demo.dataset import camera, person
from seas_mm.demo.people import standing

A, B, C = 121, 122, 123


def street(*people):
    """Return a BGR frame of (identity, left edge) pairs."""
    shown = [(person(who), standing(left, 112, 72)) for who, left in people]
    return np.ascontiguousarray(camera(2).shoot(shown, np.random.default_rng(0))[:, :, ::-1])


def walking(who, seconds, fps=5):
    return [street((who, 10 + 200 * n / (seconds * fps))) for n in range(seconds * fps)]


def write_video(path, frames, fps=5, times=None, codec="libx264", options=None, prepare=None):
    with av.open(str(path), "w", options=options or {}) as container:
        stream = container.add_stream(codec, fps, options={"g": "10"})
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.bit_rate = 1_000_000
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(container, stream)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "bgr24")
            frame.pts = number if times is None else round(1000 * times[number])
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def recorded_at(moment):
    return lambda container, stream: container.metadata.update(creation_time=moment)
