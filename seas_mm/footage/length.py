"""Find how long a video's picture is, which is often not what its container says."""

import math
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

import av

from seas_mm.footage.container import kind_of
from seas_mm.footage.packets import open_packets
from seas_mm.footage.timeline import MAX_GAP

_SLACK = 0.5  # seconds by which a sound file's header may overstate its length
_SMALL_FILE = 16_000_000  # bytes whose packets are read in a moment
_MIN_BYTE_RATE = 8000  # a second; any camera writes more
_HEAD = 128  # bytes
_OPEN_SEGMENT = bytes.fromhex("18538067 01ffffffffffffff")  # Matroska's "size not known yet"
_OPEN_RIFF = (b"RIFF\0\0\0\0", b"RIFF\xff\xff\xff\xff")


class Length(NamedTuple):
    """A video's length.

    Attributes:
        seconds: from the first frame to the end of the last.
        promised: the timestamp, in seconds, that some stream reaches if the file is whole. None
            if the file may end anywhere, as one does that is still being recorded.
    """

    seconds: float | None = None
    promised: float | None = None

    def is_cut_at(self, reached: float) -> bool:
        return self.promised is not None and reached + _SLACK < self.promised


def length_of(path: Path, container: Any, stream: Any) -> Length:
    kind = kind_of(container)
    origin = float((stream.start_time or 0) * stream.time_base)
    own = float((stream.duration or 0) * stream.time_base)
    whole = (container.duration or 0) / av.time_base
    if kind in ("avi", "matroska") and _is_unfinished(path):
        return Length()
    if kind == "avi":
        # FFmpeg shortens a cut AVI's duration to fit, but leaves its frame count.
        counted = float(stream.frames * stream.time_base) or None
        return Length(counted, counted)
    if kind == "mov" and own > 0:
        entries = stream.index_entries
        last = float(entries[len(entries) - 1].timestamp * stream.time_base) if entries else origin
        if len(entries) > 1 and origin + own - last > MAX_GAP:
            own = (last - origin) * len(entries) / (len(entries) - 1)  # the clock jumped at the end
        fragmented = stream.frames < len(entries)  # the header counts only its own frames
        return Length(own, None if fragmented else min(origin + own, whole or math.inf))
    if whole <= 0:
        return Length()

    is_stream = container.format.flags & av.format.Flags.ts_discont.value and kind != "flv"
    if is_stream:  # FFmpeg has taken its first timestamp from its last
        stated = Length(own if own > 0 else whole)
    else:
        stated = Length(whole - origin if whole > origin else whole, whole)
    size = container.size
    if kind == "matroska" or size < _SMALL_FILE or size < _MIN_BYTE_RATE * whole:
        # Text or sound that ends last may lie anywhere in the file.
        return _measured(path, stated, math.inf) or _measured(path, stated, 0) or stated
    return stated


def may_grow(path: Path, container: Any, stream: Any) -> bool:
    """Tell whether the file is unfinished, or of a kind that does not show whether it is."""
    kind = kind_of(container)
    is_stream = container.format.flags & av.format.Flags.ts_discont.value or kind == "flv"
    is_fragmented = kind == "mov" and stream.frames < len(stream.index_entries)
    return bool(not container.duration or is_stream or is_fragmented or _is_unfinished(path))


def _measured(path: Path, stated: Length, start: float) -> Length | None:
    with open_packets(path, start) as packets:
        deque(packets, maxlen=0)
        end, tick = packets.timeline.progress.picture_end, packets.stream.time_base
        if end is None or stated.is_cut_at(packets.timeline.progress.reached):
            return None
        return Length(packets.timeline.seconds(end), stated.promised and float(end * tick))


def _is_unfinished(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(_HEAD)
    return head.startswith(_OPEN_RIFF) or _OPEN_SEGMENT in head
