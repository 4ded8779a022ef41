"""Turn a file's timestamps, which start anywhere and may jump or be missing, into seconds."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import av

from seas_mm.footage.container import kind_of

Shown = tuple[float, av.VideoFrame]
MAX_GAP = 3600  # seconds; a shorter gap in a stream is a pause, a longer one a change of clock
_MAX_WALL_CLOCK_GAP = 24 * 3600  # a DAV file's timestamps are the time of day
_TIME_LAPSE = 60  # seconds between frames
MAX_DISORDER = 1  # second
_USUAL_RATE = 25


@dataclass
class Progress:
    """What the packets so far mean for the next, in the stream's ticks.

    Attributes:
        offset: what makes up for the clock's jumps.
        latest: the last decoding time, and ``step`` how far it was from the one before.
        unstamped: the length of the packets without a timestamp since then.
        picture_end: when the picture ends.
        reached: when any stream ends, in seconds.
    """

    offset: int = 0
    latest: int | None = None
    latest_key: int | None = None
    step: int = 0
    unstamped: int = 0
    picture_end: int | None = None
    reached: float = 0.0


class Timeline:
    """The times of one picture stream, counted from its first frame."""

    def __init__(self, container: Any, stream: Any) -> None:
        self.progress = Progress()
        self._stream, self._kind = stream, kind_of(container)
        self._origin = stream.start_time or 0
        self._is_stream = container.format.flags & av.format.Flags.ts_discont.value
        self._decoding_times_only = self._kind in ("avi", "asf")

    def seconds(self, ticks: int) -> float:
        return float((ticks - self._origin) * self._stream.time_base)

    def ticks(self, seconds: float) -> int:
        return self._origin + round(seconds / self._stream.time_base)

    def follow(self, packet: av.Packet) -> None:
        """Take the next packet of the picture, and mend its timestamp."""
        state, length = self.progress, packet.duration or 0
        depth, previous = self._stream.codec_context.reorder_depth, state.picture_end
        if (stamp := packet.pts if packet.pts is not None else packet.dts) is not None:
            self._advance(
                packet, stamp if packet.dts is None or not self._is_stream else packet.dts
            )
            if packet.pts is not None or not depth or self._decoding_times_only:
                packet.pts = stamp + state.offset
            # A DAV file gives each frame a length of one tick.
            end = stamp + state.offset + (length if length > 1 else max(length, state.step))
        elif state.latest is not None:
            state.unstamped += length
            end = state.latest + state.unstamped + (1 + depth) * length
        else:
            return
        state.picture_end = end if state.picture_end is None else max(state.picture_end, end)
        # At a varying rate, a header may count the last frame as long as the one before.
        reached = end if previous is None else end + max(end - previous - length, 0)
        state.reached = max(state.reached, float(reached * self._stream.time_base))

    def time_of(self, packet: av.Packet) -> float | None:
        """Return when a packet that was followed is shown, unless only decoding tells."""
        is_hidden = self._decoding_times_only and self._stream.codec_context.reorder_depth
        return None if is_hidden or packet.pts is None else self.seconds(packet.pts)

    def is_late(self, packet: av.Packet) -> bool:
        """Whether time is missing between the picture so far and this, its next packet."""
        end, rounding = self.progress.picture_end, 2
        if end is None or packet.pts is None:
            return False
        return packet.pts + self.progress.offset > end + rounding

    def follow_other(self, packet: av.Packet) -> None:
        """Take a packet of sound or text, which may outlast the picture."""
        if (stamp := packet.pts if packet.pts is not None else packet.dts) is not None:
            end = (stamp + (packet.duration or 0)) * packet.time_base
            self.progress.reached = max(self.progress.reached, float(end))

    def shown(self, frames: Iterable[av.VideoFrame], first: float) -> Iterator[Shown]:
        """Give each decoded frame its time. ``first`` is that of the first, if it has none."""
        return _without_spikes(self._timed(frames, first))

    def _timed(self, frames: Iterable[av.VideoFrame], following: float) -> Iterator[Shown]:
        stream = self._stream
        step = 1 / (stream.base_rate or stream.guessed_rate or _USUAL_RATE)
        for frame in frames:
            depth = stream.codec_context.reorder_depth if self._decoding_times_only else 0
            # B-frames put decoding times a few frames ahead.
            stamp = frame.dts if depth else frame.pts
            time = following if stamp is None else (stamp - self._origin) * stream.time_base
            if depth and stamp is not None:
                time = max(time - depth * step, 0)
            following = time + ((0 if depth else frame.duration * stream.time_base) or step)
            yield float(time), frame

    def _advance(self, packet: av.Packet, order: int) -> None:
        state = self.progress
        if state.latest is not None:
            last = state.latest + state.unstamped
            if self._jumps(packet, order + state.offset, state.latest):
                resumed = last + state.step if self._is_stream else state.picture_end or 0
                state.offset = resumed - order
            state.step = max(order + state.offset - last, 0)
            if not self._is_stream:  # in the order of display, steps go back and forth
                state.step = packet.duration or state.step
        state.latest, state.unstamped = order + state.offset, 0
        if packet.is_keyframe:
            state.latest_key = state.latest

    def _jumps(self, packet: av.Packet, order: int, latest: int) -> bool:
        tick = self._stream.time_base
        gap = float((order - latest) * tick)
        if self._is_stream:
            limit = _MAX_WALL_CLOCK_GAP if self._kind == "dhav" else MAX_GAP
            # A time-lapse has long gaps throughout.
            return gap < -MAX_DISORDER or (
                gap >= limit and 0 < self.progress.step * tick < _TIME_LAPSE
            )
        # B-frames step back too, but a key frame never comes before the last one.
        last_key = self.progress.latest_key
        back = packet.is_keyframe and last_key is not None and order <= last_key
        return back and gap < -MAX_DISORDER and self._kind in ("matroska", "flv")


def _without_spikes(frames: Iterator[Shown]) -> Iterator[Shown]:
    """Put a frame with a damaged timestamp between its neighbours, or it would hide later ones."""
    before, held = math.inf, next(frames, None)
    if held is None:
        return
    for after in frames:
        time = held[0]
        if before < after[0] and max(time - after[0], before - time) > MAX_DISORDER:
            time = (before + after[0]) / 2
        yield time, held[1]
        before, held = time, after
    yield held
