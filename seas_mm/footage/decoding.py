"""Decode a video from any moment on, to the same frames as from its start."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain, pairwise
from pathlib import Path

import av

from seas_mm.footage.container import kind_of
from seas_mm.footage.packets import Packets, open_packets
from seas_mm.footage.timeline import Shown

# What a container calls a key frame may be shown later than it says, or be no key frame.
_LEADS = (0, 1, 30)  # seconds before the start to try decoding from


class _StartedTooLateError(Exception):
    """The first frame after a seek is past the start, or depends on earlier ones."""


class _NeedsOneThreadError(Exception):
    """Threads report damage late, and lose the sound frames that they hold at the time."""


class Decoding:
    """One pass over a video's frames, from some frame at or before ``start``.

    Args:
        stream_fps: the rate by which the frames of a bare stream are counted.
        open_ended: whether the file may end in the middle of a frame without being damaged.

    Attributes:
        damaged: how many frames or places from ``start`` on were unreadable.
        last: the time of the last frame so far, if there was one.
        end: when the last frame ends.
        reached: the latest timestamp of any stream, in seconds.
    """

    def __init__(
        self, path: Path, start: float, stream_fps: float | None, open_ended: bool
    ) -> None:
        self._path, self._start, self._stream_fps = path, start, stream_fps
        self._open_ended = open_ended
        self.damaged, self.end, self.reached = 0, 0.0, 0.0
        self.last: float | None = None
        self._holes = 0  # outlasts a pass, as the next may begin after them

    def frames(self) -> Generator[Shown, None, None]:
        last = -math.inf
        try:
            with closing(self._from(self._start, threads=True)) as frames:
                for last, frame in frames:
                    yield last, frame
        except _NeedsOneThreadError:
            with closing(self._from(last if last > 0 else self._start, threads=False)) as frames:
                yield from (shown for shown in frames if shown[0] > last)

    def _from(self, start: float, threads: bool) -> Generator[Shown, None, None]:
        for lead in _LEADS:
            try:
                yield from self._pass(start, lead, threads)
            except _StartedTooLateError:
                continue
            return

    def _pass(self, start: float, lead: float, threads: bool) -> Iterator[Shown]:
        begin = 0 if self._stream_fps else start - lead
        self.damaged = 0
        with open_packets(self._path, begin) as packets:
            packets.stream.thread_type = "AUTO"
            packets.stream.codec_context.thread_count = 0 if threads else 1
            decoded = self._decode(packets, packets.from_key_frame(begin), threads)
            on_trial = packets.skipped and lead != _LEADS[-1]
            frames: Iterator[Shown]
            if self._stream_fps:
                frames = ((n / self._stream_fps, frame) for n, frame in enumerate(decoded))
            else:
                frames = packets.timeline.shown(decoded, math.inf if on_trial else 0)
            first = next(frames, None)
            sound = first and first[0] <= start and first[1].key_frame and not first[1].is_corrupt
            if on_trial and not sound:
                raise _StartedTooLateError
            for time, frame in chain([first] if first else [], frames):
                self.damaged += frame.is_corrupt and time >= self._start
                self._holes = max(self._holes, packets.damaged)
                self.last = time
                yield time, frame
            self._holes = max(self._holes, packets.damaged)
            self.damaged += self._holes + (packets.torn and not self._open_ended)
            progress = packets.timeline.progress
            self.reached = progress.reached
            if not self._stream_fps and progress.picture_end is not None:
                self.end = packets.timeline.seconds(progress.picture_end)

    def _decode(
        self, packets: Packets, source: Iterator[av.Packet], threads: bool
    ) -> Iterator[av.VideoFrame]:
        begun = False  # a recorder may cut its stream into files between key frames
        kind = kind_of(packets.container)
        for packet, following in pairwise(chain(source, [None, None])):
            unfinished = following is None and self._open_ended
            reordered = unfinished and packets.stream.codec_context.reorder_depth
            if threads and reordered and kind in ("mpegts", "mpeg"):
                raise _NeedsOneThreadError  # threads do not tell if the last frame is torn
            if packet and packet.is_corrupt and following is None:
                self.damaged += not unfinished
                continue
            begun = begun or not packet or packet.is_keyframe
            try:
                frames = packets.stream.decode(packet)
            except av.FFmpegError:
                if threads and begun:
                    raise _NeedsOneThreadError from None
                stamp = packet.pts if packet and not self._stream_fps else None
                wanted = stamp is None or packets.timeline.seconds(stamp) >= self._start
                self.damaged += begun and wanted and not unfinished
                continue
            if threads and any(frame.is_corrupt for frame in frames):
                raise _NeedsOneThreadError
            if reordered and kind == "avi":  # their times depend on frames yet to be written
                frames = [frame for frame in frames if frame.dts is not None]
            yield from (frame for frame in frames if not (unfinished and frame.is_corrupt))
