"""Measure how far apart a video's key frames lie, without decoding any."""

from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from seas_mm.errors import InputError
from seas_mm.footage.packets import open_packets

_GAPS = 16


def key_gap_of(path: Path, stream_fps: float | None) -> float:
    """Return the usual seconds between the first key frames, or after the only one."""
    keys: list[float] = []
    time = 0.0
    with suppress(InputError), open_packets(path) as packets:  # decoding names the fault
        for number, packet in enumerate(packets):
            if stream_fps:
                time = number / stream_fps
            elif (ticks := packet.pts if packet.dts is None else packet.dts) is not None:
                time = packets.timeline.seconds(ticks)
            if packet.is_keyframe:
                keys.append(time)
            if len(keys) > _GAPS:
                break
    gaps = sorted(later - earlier for earlier, later in pairwise(keys)) or [time]
    # Cuts add key frames and pauses lengthen a few gaps, so neither end of the list is usual.
    return round(max(gaps[3 * (len(gaps) - 1) // 4], 0), 3)
