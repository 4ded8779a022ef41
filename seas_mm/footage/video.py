"""Read a video's frames upright, with square pixels and their true times."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import numpy as np

from seas_mm.errors import InputError
from seas_mm.footage.dates import Dates, parse_header_date
from seas_mm.images import check_size

# A playlist under a video's name must not make FFmpeg open a connection.
_OPTIONS = {"protocol_whitelist": "file"}
_SLACK = 0.5  # seconds by which a sound file's header may overstate its length
_MAX_HELD_PACKETS = 2000
_MAX_ASPECT = 8


class Video:
    """A video file. Times are seconds from its first frame.

    Args:
        stream_fps: the frame rate of a bare stream, which holds no timestamps.
    """

    def __init__(
        self, path: str | Path, stream_fps: float | None = None, aspect: float | None = None
    ) -> None:
        self.path = Path(path)
        with open_video(self.path) as (container, stream):
            check_size(stream.width, stream.height, path)
            self._aspect = (
                aspect * stream.height / stream.width
                if aspect
                else float(stream.sample_aspect_ratio or 1)
            )
            bare = container.format.flags & av.format.Flags.no_timestamps.value
            bare = bare or container.format.name.endswith("_pipe")
            if bare and not stream_fps:
                raise InputError(f"{path}: has no timestamps; state its rate with --stream-fps")
            self.stream_fps = stream_fps if bare else None
            self.duration = None if bare else _stated_duration(container, stream)
            tags = container.metadata | stream.metadata
            self.dates = Dates(
                parse_header_date(tags.get("com.apple.quicktime.creationdate")),
                parse_header_date(tags.get("creation_time")),
            )

    def frames(self, start: float = 0.0) -> Iterator[tuple[float, av.VideoFrame]]:
        """Yield every readable frame from ``start`` on; then raise if any part was unreadable."""
        damaged, time, count = 0, 0.0, 0
        with open_video(self.path) as (container, stream):
            stream.thread_type = "AUTO"
            clock = _Clock(container, stream)
            packets = container.demux(stream) if self.stream_fps else clock.packets(start)
            for packet in packets:
                try:
                    frames = stream.decode(packet)
                except av.InvalidDataError:
                    frames, damaged = [], damaged + 1
                for frame in frames:
                    if not self.stream_fps and frame.pts is None:
                        raise InputError(f"{self.path}: a frame after {time:.1f} s has no time")
                    time = count / self.stream_fps if self.stream_fps else clock.shown_at(frame)
                    count += 1
                    damaged += frame.is_corrupt
                    if time >= start:
                        yield time, frame
        if self.duration and clock.reached + _SLACK < self.duration:
            raise InputError(f"{self.path}: ends early, at {time:.1f} of {self.duration:.1f} s")
        if damaged:
            raise InputError(f"{self.path}: {damaged} frames are damaged")
        if not count and not start:
            raise InputError(f"{self.path}: holds no frames")

    def pixels(self, frame: av.VideoFrame) -> np.ndarray:
        """Return a frame as a player shows it, in BGR."""
        width = max(round(frame.width * self._aspect), 1)
        check_size(width, frame.height, self.path)
        image = frame.to_ndarray(format="bgr24", width=width, height=frame.height)
        return np.ascontiguousarray(np.rot90(image, round(frame.rotation / 90)))

    def at(self, time: float) -> np.ndarray:
        """Return the frame nearest to ``time``."""
        before: tuple[float, av.VideoFrame] | None = None
        for shown in self.frames(max(0.0, time - 30)):
            if shown[0] >= time:
                nearest = min(shown, before or shown, key=lambda pair: abs(pair[0] - time))
                return self.pixels(nearest[1])
            before = shown
        if before and time <= (self.duration or 0):
            return self.pixels(before[1])
        raise InputError(f"{self.path}: ends before {time:g} s")


@contextmanager
def open_video(path: Path) -> Iterator[tuple[Any, Any]]:
    """Yield the container and its picture stream. A fault inside the block names the file."""
    try:
        name = str(path.absolute())
        with av.open(name, container_options=_OPTIONS, metadata_errors="replace") as container:
            stream: Any = container.streams.best("video")
            if stream is None or stream.codec_context is None:
                raise InputError(f"{path}: holds no video in a known codec")
            yield container, stream
    except OSError:
        raise  # the drive's fault and not the file's, so a later run tries again
    except av.FFmpegError as error:
        raise InputError(f"{path}: not a readable video ({error.strerror})") from error


class _Clock:
    """Follow the packets' timestamps, which start anywhere and may jump back."""

    def __init__(self, container: Any, stream: Any) -> None:
        self._container, self._stream = container, stream
        self._origin = stream.start_time or 0
        self.reached = self._shown = 0.0

    def time(self, item: Any) -> float:
        return float((item.pts - self._origin) * self._stream.time_base)

    def shown_at(self, frame: av.VideoFrame) -> float:
        stream = self._stream
        if self._container.format.name != "avi" or not stream.codec_context.reorder_depth:
            return self.time(frame)
        # AVI stores only decoding times, which B-frames put a few frames ahead.
        step = 1 / stream.base_rate
        if frame.dts is None:
            self._shown += float(step)
        else:
            delay = stream.codec_context.reorder_depth * step
            self._shown = max(float((frame.dts - self._origin) * stream.time_base - delay), 0.0)
        return self._shown

    def packets(self, start: float) -> Iterator[av.Packet]:
        """Yield from the last key frame before ``start``. Seeking is inexact in many formats."""
        held: list[av.Packet] | None = []
        for packet in self._steady_packets():
            if held is not None and packet.pts is not None and self.time(packet) < start:
                held = [packet] if packet.is_keyframe else [*held, packet]
                if len(held) < _MAX_HELD_PACKETS:
                    continue
                packet = held.pop()
            yield from held or ()
            yield packet
            held = None

    def _steady_packets(self) -> Iterator[av.Packet]:
        offset, latest, step = 0, None, 0
        may_jump = self._container.format.flags & av.format.Flags.ts_discont.value
        for packet in self._container.demux():
            stamp = packet.pts if packet.pts is not None else packet.dts
            if packet.stream.index != self._stream.index:
                if stamp is not None:  # sound may outlast the picture
                    end = (stamp + (packet.duration or 0)) * packet.time_base
                    self.reached = max(self.reached, float(end))
                continue
            if stamp is not None:
                order = packet.dts if packet.dts is not None else stamp
                if (
                    may_jump
                    and latest is not None
                    and (latest - order - offset) * packet.time_base > 1
                ):
                    offset = latest + step - order  # the recorder's clock started again
                step, latest = max(order + offset - (latest or order), 0), order + offset
                packet.pts = stamp + offset
                end = (packet.pts + max(packet.duration or 0, step)) * packet.time_base
                self.reached = max(self.reached, float(end))
            yield packet


def _stated_duration(container: Any, stream: Any) -> float | None:
    if container.format.name == "avi" and stream.frames:
        # FFmpeg shortens a cut AVI's duration to fit, but leaves its frame count.
        return float(stream.frames * stream.time_base)
    return container.duration / av.time_base if container.duration else None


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
