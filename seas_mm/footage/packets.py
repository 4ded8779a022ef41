"""Read a video's packets from any moment on, with the times that reading through gives them."""

import zlib
from bisect import bisect_left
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
_MIN_HOLE = 512  # bytes between two packets; more than Matroska's own
_MAX_TRAILER = 2**16  # bytes after the last packet
_AVI_CHUNK_HEADER = 8  # bytes
_UNINDEXED = ("mpegts", "mpeg", "flv")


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
        self._kind, self._lost = kind_of(container), 0
        self._landmarks = _landmarks_of(path.absolute(), stream.start_time)
        self._source = self._demux()

    def __iter__(self) -> Iterator[av.Packet]:
        size, accounted, hole = self.container.size, None, 0
        for packet in self._source:
            if packet.pos is not None:
                hole = max(hole, packet.pos - (accounted or packet.pos))
                # Laced packets of sound share one position.
                accounted = max(packet.pos, accounted or 0) + packet.size
            if packet.stream.index != self.stream.index:
                self.timeline.follow_other(packet)
                continue
            self._note_landmark(packet)
            if self._kind == "avi":
                self._renumber(packet, after_hole=hole > _AVI_CHUNK_HEADER + 1)
            elif self._kind == "matroska" and hole > _MIN_HOLE:
                self.damaged += self.timeline.is_late(packet)  # FFmpeg skipped a cluster in silence
            self.timeline.follow(packet)
            hole = 0
            yield packet
        # FFmpeg takes a damaged fragment of an MP4 for the last one.
        if self._kind == "mov" and self.stream.frames < len(self.stream.index_entries):
            self.damaged += size - (accounted or size) > max(_MAX_TRAILER, size / 100)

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
            elif self._kind in _UNINDEXED:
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
        if self._kind not in _UNINDEXED or progress.picture_end is None:
            return
        # The clock may jump at this very packet; then the time is that of the picture's end.
        time = self.timeline.seconds(max(packet.pts + progress.offset, progress.picture_end))
        last = max((landmark.time for landmark in self._landmarks[-1:]), default=0)
        steady = time - self.timeline.seconds(progress.picture_end) < _LANDMARK_SPACING
        if steady and time >= last + _LANDMARK_SPACING:
            self._landmarks.append(
                _Landmark(time, packet.pos, _signature(packet), replace(progress))
            )

    def _renumber(self, packet: av.Packet, after_hole: bool) -> None:
        """FFmpeg times an AVI by counting its frames, and so runs early after losing some."""
        if packet.dts is None or packet.pos is None:
            return
        if after_hole:
            entries, chunk = self.stream.index_entries, packet.pos - _AVI_CHUNK_HEADER
            place = bisect_left(entries, chunk, key=lambda entry: entry.pos)
            if place < len(entries) and entries[place].pos == chunk:
                lost = entries[place].timestamp - packet.dts
                self.damaged += lost > self._lost
                self._lost = max(lost, self._lost)
        packet.dts += self._lost
        packet.pts = None if packet.pts is None else packet.pts + self._lost

    def _demux(self) -> Iterator[av.Packet]:
        errors = 0
        while errors < _MAX_ERRORS_IN_A_ROW:
            try:
                for packet in self.container.demux():
                    if packet.size:  # an empty one would tell the decoder that the video has ended
                        self.damaged, errors = self.damaged + bool(errors), 0
                        yield packet
                break
            except IndexError:  # PyAV's way to end a file in which a stream began late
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
