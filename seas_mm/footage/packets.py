"""Read a video's packets from any moment on, with the times that reading through gives them."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import av

from seas_mm.footage.container import Reader, is_files_fault, kind_of, open_with_reader
from seas_mm.footage.timeline import Progress, Timeline

_LAST_MOMENT = 1e9  # seconds; keeps a seek within 64 bits
_MAX_HELD_PACKETS = 2000
_MAX_ERRORS_IN_A_ROW = 1000
_LANDMARK_SPACING = 5  # seconds
_MAX_PACKETS_TO_LANDMARK = 500
_BLOCK_OVERHEAD = 64  # bytes that Matroska may put round a packet


class _Landmark(NamedTuple):
    """A key frame that was passed in reading through, and the timeline just before it."""

    time: float
    position: int
    signature: tuple[int | None, ...]
    progress: Progress


class Packets:
    """The packets of a picture stream, read past any damage.

    Attributes:
        skipped: whether packets at the start of the file were left out.
        damaged: in how many places the container was unreadable, with packets after them.
        torn: whether it was unreadable at its end.
    """

    def __init__(self, path: Path, container: Any, stream: Any, reader: Reader) -> None:
        self.container, self.stream, self._reader = container, stream, reader
        self.timeline = Timeline(container, stream)
        self.skipped, self.damaged, self.torn = False, 0, False
        self._kind = kind_of(container)
        self._landmarks = _landmarks_of(path.absolute(), stream.start_time)
        self._source = self._demux()

    def __iter__(self) -> Iterator[av.Packet]:
        accounted = None  # the byte up to which packets explain the file
        for packet in self._source:
            if packet.stream.index != self.stream.index:
                self.timeline.follow_other(packet)
            else:
                self._note_landmark(packet)
                self.damaged += self._follows_hole(packet, accounted)
                self.timeline.follow(packet)
                yield packet
            if packet.pos is not None:
                accounted = packet.pos + packet.size + _BLOCK_OVERHEAD

    def from_key_frame(self, start: float) -> Iterator[av.Packet]:
        """Yield from the last key frame that is not after ``start``."""
        held: list[av.Packet] = []
        packets = iter(self)
        for packet in packets if start > 0 else ():
            time = None if packet.pts is None else self.timeline.seconds(packet.pts)
            if time is not None and time <= start and packet.is_keyframe:
                self.skipped, self.damaged, held = self.skipped or bool(held), 0, []
            held.append(packet)
            if (time is not None and time > start) or len(held) >= _MAX_HELD_PACKETS:
                break
        return chain(held, packets)

    def jump(self, start: float) -> bool:
        """Move towards ``start``. Return False if that failed, and the place is now unknown."""
        try:
            if self._kind in ("mov", "avi"):
                self._seek(self.timeline.ticks(start))
            elif self._kind in ("matroska", "asf"):
                return self._jump_by_index(start)
            elif self._kind in ("mpegts", "mpeg", "flv"):
                return self._jump_to_landmark(start)
        except (av.FFmpegError, OSError) as error:
            if not is_files_fault(error):
                raise
            return False
        return True

    def _seek(self, ticks: int) -> None:
        self.container.seek(ticks, stream=self.stream)
        self.skipped = True

    def _jump_by_index(self, start: float) -> bool:
        # The index is loaded by the first seek. Past its end, FFmpeg would not see a clock's jump.
        self._seek(self.timeline.ticks(0) + 1)
        entries = [(entry.timestamp, entry.pos) for entry in self.stream.index_entries]
        earlier = [ticks for ticks, _ in entries if ticks <= self.timeline.ticks(start)]
        if len(earlier) < 2 or any(a[1] > b[1] for a, b in pairwise(entries)):
            return False
        self._seek(earlier[-1])
        return True

    def _jump_to_landmark(self, start: float) -> bool:
        """A stream's clock may have jumped anywhere, so only reading through tells its times."""
        earlier = [landmark for landmark in self._landmarks if landmark.time <= start]
        if not earlier:
            return True
        landmark = earlier[-1]
        self.container.seek(landmark.position, unsupported_byte_offset=True)
        for packet in islice(self._source, _MAX_PACKETS_TO_LANDMARK):
            if _signature(packet) == landmark.signature:
                self._source = chain([packet], self._source)
                self.timeline.progress, self.skipped = replace(landmark.progress), True
                return True
        self._landmarks.clear()  # the file was overwritten
        return False

    def _note_landmark(self, packet: av.Packet) -> None:
        if not packet.is_keyframe or packet.pos is None or packet.pts is None:
            return
        progress = self.timeline.progress
        if self._kind not in ("mpegts", "mpeg", "flv") or progress.picture_end is None:
            return
        # The clock may jump at this very packet; then the time is that of the picture's end.
        time = self.timeline.seconds(max(packet.pts + progress.offset, progress.picture_end))
        last = max((landmark.time for landmark in self._landmarks[-1:]), default=0)
        steady = time - self.timeline.seconds(progress.picture_end) < _LANDMARK_SPACING
        if steady and time >= last + _LANDMARK_SPACING:
            self._landmarks.append(
                _Landmark(time, packet.pos, _signature(packet), replace(progress))
            )

    def _follows_hole(self, packet: av.Packet, accounted: int | None) -> bool:
        """Matroska skips a damaged cluster without an error: both bytes and time are missing."""
        end = self.timeline.progress.picture_end
        if self._kind != "matroska" or not packet.is_keyframe or end is None or accounted is None:
            return False
        late = packet.pts is not None and packet.pts + self.timeline.progress.offset > end + 2
        return late and (packet.pos or 0) > accounted + _BLOCK_OVERHEAD

    def _demux(self) -> Iterator[av.Packet]:
        errors = 0
        while errors < _MAX_ERRORS_IN_A_ROW:
            try:
                for packet in self.container.demux():
                    if packet.size:  # an empty one would tell the decoder that the video has ended
                        self.damaged, errors = self.damaged + bool(errors), 0
                        yield packet
                break
            except (av.FFmpegError, OSError) as error:
                if not is_files_fault(error):
                    raise
                errors += 1
        self._reader.check()
        self.torn = bool(errors)


@contextmanager
def open_packets(path: Path, start: float = 0.0) -> Iterator[Packets]:
    """Open a video as closely before ``start`` as can be done exactly."""
    if start > 0:
        with open_with_reader(path) as opened:
            packets = Packets(path, *opened)
            if packets.jump(min(start, _LAST_MOMENT)):
                yield packets
                return
    with open_with_reader(path) as opened:
        yield Packets(path, *opened)


@lru_cache(maxsize=64)
def _landmarks_of(path: Path, first_timestamp: int | None) -> list[_Landmark]:
    """Return the list that all readers of a file share. It stays true as the file grows."""
    return []


def _signature(packet: av.Packet) -> tuple[int | None, ...]:
    return packet.pos, packet.pts, packet.dts, zlib.crc32(bytes(packet))
