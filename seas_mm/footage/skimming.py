"""Decode only the packets that a video's samples depend on.

This is for sound, ordinary stretches. At anything else it gives up, before it has yielded a frame
that decoding everything would not, and leaves the rest and the naming of damage to ``Decoding``.
"""

import heapq
import math
from collections import deque
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import av

from seas_mm.footage.bitstream import Bitstream, Glance
from seas_mm.footage.choosing import Choice
from seas_mm.footage.packets import Packets
from seas_mm.footage.timeline import MAX_DISORDER, Shown

_MAX_WAITING = 3000  # packets
_THREADED_PIXELS = 300_000  # for smaller frames, threads cost a third more and save little


class IrregularError(Exception):
    """From here on, only decoding every frame tells what the video shows."""


class _Coded(NamedTuple):
    """A packet, and its ``number`` in the order of decoding."""

    time: float
    number: int
    packet: av.Packet
    glance: Glance
    may_be_torn: bool


class _Awaited(NamedTuple):
    coded: _Coded
    is_sample: bool


class Skimming:
    """One pass over packets that are opened at ``choice.lead_in``."""

    def __init__(self, packets: Packets, choice: Choice) -> None:
        self._packets, self._choice = packets, choice
        self._context = packets.stream.codec_context
        is_small = self._context.width * self._context.height < _THREADED_PIXELS
        self._context.thread_type, self._context.thread_count = "AUTO", int(is_small)
        self._bitstream = Bitstream(self._context)
        self._waiting: deque[_Coded] = deque()  # neither decoded nor dropped
        self._has_gap, self._lacks_parameters = True, False
        self._awaited: deque[_Awaited] = deque()
        self._decoded: deque[av.VideoFrame] = deque()

    def samples(self) -> Iterator[Shown]:
        for _, (sample, key) in self._choice.among(self._with_keys()):
            if sample.may_be_torn:
                raise IrregularError
            self._drop_before(key)
            if self._has_gap:
                yield from self._start_at(key, is_sample=key is sample)
            if not self._awaited or self._awaited[-1].coded is not sample:
                self._awaited.append(_Awaited(sample, True))
            while self._waiting and self._waiting[0].number <= sample.number:
                coded = self._waiting.popleft()
                is_optional = self._bitstream.marks_references and coded.time < sample.time
                self._context.skip_frame = "NONREF" if is_optional else "DEFAULT"
                yield from self._decode(coded.packet)
        yield from self._drain()

    def _read(self) -> Iterator[_Coded]:
        packets, latest = self._packets, -math.inf
        source = packets.from_key_frame(self._choice.lead_in)
        for number, (packet, following) in enumerate(pairwise(chain(source, [None]))):
            assert packet is not None
            time, glance = packets.timeline.time_of(packet), self._bitstream.glance(packet)
            if time is None or time < latest - MAX_DISORDER or len(self._waiting) > _MAX_WAITING:
                raise IrregularError
            if packets.damaged or packet.is_corrupt or not glance.is_sound:
                raise IrregularError
            latest, may_be_torn = max(latest, time), following is None and self._choice.open_ended
            self._waiting.append(coded := _Coded(time, number, packet, glance, may_be_torn))
            yield coded
        if packets.damaged or packets.torn:
            raise IrregularError

    def _in_display_order(self) -> Iterator[_Coded]:
        heap: list[_Coded] = []
        for coded in self._read():
            heapq.heappush(heap, coded)
            while heap[0].time < coded.time - MAX_DISORDER:
                yield heapq.heappop(heap)
        yield from sorted(heap)

    def _with_keys(self) -> Iterator[tuple[float, bool, tuple[_Coded, _Coded]]]:
        """Give each frame the key frame from which it can be decoded: the last one shown."""
        key = None
        for coded in self._in_display_order():
            if coded.packet.is_keyframe:
                is_late = coded.time > self._choice.lead_in + MAX_DISORDER
                if not key and self._packets.skipped and is_late:  # the seek went too far
                    raise IrregularError
                self._drop_before(key or coded)  # the choice may still fall before this one
                key = coded
            if key and key.number > coded.number:
                raise IrregularError
            if key and not coded.packet.is_discard:
                yield coded.time, coded is key, (coded, key)
            elif not key and coded.time >= self._choice.start:
                # A recorder may cut its stream into files between key frames.
                is_hidden = self._bitstream.has_units and not coded.glance.resets
                if self._packets.skipped or not is_hidden:
                    raise IrregularError
        if key is None:
            raise IrregularError

    def _drop_before(self, key: _Coded) -> None:
        while self._waiting and self._waiting[0].number < key.number:
            self._lacks_parameters |= self._waiting.popleft().glance.sets_parameters
            self._has_gap = True

    def _start_at(self, key: _Coded, is_sample: bool) -> Iterator[Shown]:
        if self._lacks_parameters and not key.glance.sets_parameters:
            raise IrregularError
        if not key.glance.resets:  # otherwise the decoder's threads can go on side by side
            yield from self._drain()
            self._context.flush_buffers()
        self._has_gap = self._lacks_parameters = False
        if not key.packet.is_discard:  # a container may call any packet a key frame
            self._awaited.append(_Awaited(key, is_sample))

    def _drain(self) -> Iterator[Shown]:
        yield from self._decode(None)
        if self._awaited:
            raise IrregularError

    def _decode(self, packet: av.Packet | None) -> Iterator[Shown]:
        try:
            self._decoded.extend(self._packets.stream.decode(packet))
        except av.FFmpegError:
            raise IrregularError from None
        # A frame may come out before it is chosen, so it stays until something is awaited.
        while self._decoded and self._awaited:
            frame, (coded, is_sample) = self._decoded.popleft(), self._awaited[0]
            # Each field of an interlaced frame may have its own packet.
            is_doubtful = frame.is_corrupt or (frame.interlaced_frame and self._bitstream.has_units)
            time = math.inf if frame.pts is None else self._packets.timeline.seconds(frame.pts)
            if is_doubtful or time > coded.time:
                raise IrregularError
            if time == coded.time:
                if coded.packet.is_keyframe and not frame.key_frame:
                    raise IrregularError
                self._awaited.popleft()
                if is_sample:
                    yield coded.time, frame
