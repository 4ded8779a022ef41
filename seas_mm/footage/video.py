"""Read a video's frames upright, with square pixels and their true times."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np

from seas_mm.errors import InputError
from seas_mm.footage.capture_tags import video_dates
from seas_mm.footage.choosing import Choice, next_sample
from seas_mm.footage.container import is_bare, open_video
from seas_mm.footage.decoding import Decoding
from seas_mm.footage.display import displayed
from seas_mm.footage.length import Length, length_of
from seas_mm.footage.packets import open_packets
from seas_mm.footage.skimming import IrregularError, Skimming
from seas_mm.footage.timeline import Shown
from seas_mm.images import check_size

_MAX_ASPECT = 8


class Video:
    """A video file. Times are seconds from its first frame.

    A fault of the file raises InputError, and one of the drive OSError.

    Args:
        stream_fps: the frame rate of a bare stream, which holds no timestamps.
        aspect: the width over the height at which to show the stored picture, before any turn.

    Attributes:
        duration: the length of the picture, or None if the file does not state one.
        dates: what the header says of when it was recorded.
    """

    def __init__(
        self, path: str | Path, stream_fps: float | None = None, aspect: float | None = None
    ) -> None:
        self.path = Path(path)
        self._aspect = None if aspect is None else parse_aspect(aspect)
        with open_video(self.path) as (container, stream):
            check_size(stream.width, stream.height, path)
            self._pixel_aspect = float(stream.sample_aspect_ratio or 1)
            bare = is_bare(container)
            if bare and not stream_fps:
                raise InputError(f"{path}: has no timestamps; state its rate with --stream-fps")
            self.stream_fps = stream_fps if bare else None
            self._length = Length() if bare else length_of(self.path, container, stream)
            self.duration = self._length.seconds
            self.dates = video_dates(container, stream)

    def frames(self, start: float = 0.0) -> Iterator[tuple[float, av.VideoFrame]]:
        """Yield every readable frame from ``start`` on; then raise if any part was unreadable."""
        decoding = self._decoding(start)
        with closing(decoding.frames()) as frames:
            for time, frame in frames:
                if time >= start:
                    yield time, frame
        self._check(decoding, start)

    def samples(self, fps: float, start: float, keyframes: bool) -> Iterator[Shown]:
        """Yield the frames of a :class:`Choice`; then raise if damage was noticed."""
        choice, last = Choice(fps, start, keyframes, self._length.promised is None), None
        if not self.stream_fps:  # a bare stream is timed by counting decoded frames
            with suppress(IrregularError), open_packets(self.path, choice.lead_in) as packets:
                for last, frame in Skimming(packets, choice).samples():
                    yield last, frame
                if not self._length.is_cut_at(packets.timeline.progress.reached):
                    return
        if last is not None:
            choice = replace(choice, start=next_sample(last, fps))
        decoding = self._decoding(choice.lead_in)
        with closing(decoding.frames()) as frames:
            yield from choice.among((time, frame.key_frame, frame) for time, frame in frames)
        self._check(decoding, start)

    def pixels(self, frame: av.VideoFrame) -> np.ndarray:
        """Return a frame as a player shows it, in BGR."""
        stretched = (
            frame.height * self._aspect if self._aspect else frame.width * self._pixel_aspect
        )
        width = max(round(stretched), 1)
        check_size(width, frame.height, self.path)
        try:
            return displayed(frame, width)
        except (MemoryError, av.FFmpegError, cv2.error) as error:
            cause = getattr(error, "strerror", None) or "too large for memory"
            raise InputError(f"{self.path}: a frame cannot be shown ({cause})") from error

    def at(self, time: float, not_before: float = 0.0) -> np.ndarray:
        """Return the frame nearest to ``time``, among those from ``not_before`` on."""
        decoding, before = self._decoding(time), None
        with closing(decoding.frames()) as frames:
            for shown in frames:
                if shown[0] >= max(time, not_before):
                    nearest = min(shown, before or shown, key=lambda pair: abs(pair[0] - time))
                    return self.pixels(nearest[1])
                before = shown if shown[0] >= not_before else None
        if before and time <= decoding.end:
            return self.pixels(before[1])
        self._check(decoding, time)
        raise InputError(f"{self.path}: ends before {time:g} s")

    def _decoding(self, start: float) -> Decoding:
        return Decoding(self.path, start, self.stream_fps, self._length.promised is None)

    def _check(self, decoding: Decoding, start: float) -> None:
        last = decoding.last
        if self._length.is_cut_at(decoding.reached):
            raise InputError(
                f"{self.path}: ends early, at {last or 0:.1f} of {self.duration:.1f} s"
            )
        if count := decoding.damaged:
            raise InputError(
                f"{self.path}: at least {count} {'frames are' if count > 1 else 'frame is'} damaged"
            )
        if last is None and start <= 0:
            raise InputError(f"{self.path}: holds no frames")


def parse_aspect(value: str | float) -> float:
    """Read a picture's width over its height: 16:9, 16/9, 16x9 or 1.78."""
    try:
        width, *height = map(float, re.split("[:/x]", str(value).lower(), maxsplit=1))
        aspect = width / height[0] if height else width
    except (ValueError, ZeroDivisionError):
        width = aspect = 0
    if width <= 0 or not 1 / _MAX_ASPECT <= aspect <= _MAX_ASPECT:
        raise InputError(
            f"{value!r} is no shape of a picture: give width:height, such as 16:9, "
            f"between 1:{_MAX_ASPECT} and {_MAX_ASPECT}:1"
        )
    return aspect
