"""What a packet tells of itself without being decoded."""

import re
from typing import Any, NamedTuple

import av

_START_CODE = re.compile(rb"\x00\x00\x01(.)", re.DOTALL)
_HEAD = 2048  # bytes, in which parameter sets and the first slice begin
_ZEROS = bytes(32)  # H.264 and H.265 escape any three zeros in a row
_EMPTY_START = bytes(8)
_ONE_HEVC_LAYER = re.compile(rb"\x40\x01.\x01\xff\xff", re.DOTALL)  # in a video parameter set


class _Syntax(NamedTuple):
    """Where a unit's first byte has its type, and the header of an MP4 the size of lengths."""

    shift: int
    mask: int
    length_size_at: int
    resets: frozenset[int]
    parameters: frozenset[int]


_SYNTAXES = {
    "h264": _Syntax(0, 0x1F, 4, frozenset({5}), frozenset({7, 8})),
    "hevc": _Syntax(1, 0x3F, 21, frozenset({19, 20}), frozenset({32, 33, 34})),
}


class Glance(NamedTuple):
    """What one packet tells.

    Attributes:
        is_sound: False if it is blanked or out of shape. Other damage shows only in decoding.
        resets: whether, as a key frame, it makes the decoder forget all earlier frames.
        sets_parameters: whether it brings settings that later frames may need.
    """

    is_sound: bool
    resets: bool
    sets_parameters: bool


class Bitstream:
    """One stream's codec.

    Attributes:
        has_units: whether it is H.264 or H.265, whose decoders show nothing before a key frame.
        marks_references: whether a frame that is marked as no reference is truly none.
    """

    def __init__(self, context: Any) -> None:
        header, self._syntax = context.extradata or b"", _SYNTAXES.get(context.name)
        self.has_units = self._syntax is not None
        # In H.265 the mark speaks only of the frame's own temporal layer.
        self.marks_references = context.name in ("h264", "mpeg2video", "mpeg4") or (
            context.name == "hevc" and bool(_ONE_HEVC_LAYER.search(header))
        )
        self._length_size = 0
        if self._syntax and header[:1] == b"\1" and len(header) > self._syntax.length_size_at:
            self._length_size = (header[self._syntax.length_size_at] & 3) + 1

    def glance(self, packet: av.Packet) -> Glance:
        new_header, syntax = packet.has_sidedata("new_extradata"), self._syntax
        if syntax is None:
            return Glance(memoryview(packet)[:8] != _EMPTY_START, True, new_header)
        data = bytes(packet)
        if self._length_size:
            firsts = self._counted_units(data)
        else:
            data = data.rstrip(b"\0")  # padding
            firsts = [unit[0] for unit in _START_CODE.findall(data, 0, _HEAD)]
        kinds = {first >> syntax.shift & syntax.mask for first in firsts}
        return Glance(
            bool(kinds) and _ZEROS not in data,
            bool(kinds & syntax.resets),
            new_header or bool(kinds & syntax.parameters),
        )

    def _counted_units(self, data: bytes) -> list[int]:
        """Return each unit's first byte, or nothing if their lengths do not add up."""
        firsts, place = [], 0
        while (body := place + self._length_size) < len(data):
            firsts.append(data[body])
            place = body + int.from_bytes(data[place:body], "big")
        return firsts if place == len(data) else []
