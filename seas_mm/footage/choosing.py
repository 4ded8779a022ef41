"""Choose one frame of each sampling interval, from the frames' times and kinds alone."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")
_ROUNDING = 1e-6
_SLACK = 0.08  # of an interval; a key frame "every second" comes after 1.001 s, or with jitter


@dataclass(frozen=True)
class Choice:
    """An interval's sample is its first frame or, where key frames are as frequent, its first key.

    Only the last two key frames and the next one bear on it. So a reading that begins at
    :attr:`lead_in` chooses as one from the video's start does.

    Attributes:
        keyframes: whether only key frames count, however rare they are.
        open_ended: whether more frames may follow the last one.
    """

    fps: float
    start: float
    keyframes: bool
    open_ended: bool

    @property
    def lead_in(self) -> float:
        return max(self.start - 2 * (1 + _SLACK) / self.fps - 1, 0)

    def among(self, frames: Iterable[tuple[float, bool, Item]]) -> Iterator[tuple[float, Item]]:
        """Take each frame's time and whether it is a key frame, in the order of display."""
        slot, latest, last_key, is_dense = -1, -math.inf, -math.inf, False
        held = None  # the interval's first frame, while a key frame may yet take its place
        for time, is_key, item in frames:
            if time <= latest:  # seeking could not find it
                continue
            latest, number = time, slot_of(time, self.fps)
            is_near = (time - last_key) * self.fps <= 1 + _SLACK
            if held and (is_key or number > slot or not is_near):
                in_time = is_key and number == slot and is_near
                yield (time, item) if in_time and not self._straddle(last_key, time) else held
                held = None
            if is_key:
                last_key, is_dense = time, is_near
            if time >= self.start and number > slot and (is_key or not self.keyframes):
                slot = number
                if is_dense and is_near and not is_key:
                    held = time, item
                else:
                    yield time, item
        if held and not self.open_ended:
            yield held

    def _straddle(self, key: float, next_key: float) -> bool:
        """Tell whether two key frames just precede the start and the end of an interval.

        Key frames that jitter round the intervals' edges would make samples come in pairs.
        """
        early = slot_of(next_key, self.fps) - key * self.fps
        return early <= _SLACK and (next_key - key) * self.fps >= 1 - _SLACK


def slot_of(time: float, fps: float) -> int:
    """Return the number of the sampling interval in which a time lies."""
    return math.floor(time * fps + _ROUNDING)


def next_sample(time: float, fps: float) -> float:
    """Return when the sampling interval after that of ``time`` begins."""
    return (slot_of(time, fps) + 1 - _ROUNDING) / fps
