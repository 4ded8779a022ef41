"""Link one person's detections in neighbouring frames, so that they count as one sighting."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from seas_mm.boxes import iou, sides

# Joining two people hides a sighting, while splitting one only repeats it, so these are strict.
MIN_SIMILARITY = 0.7
MIN_SIMILARITY_IN_PLACE = 0.5
_MAX_SPEED = 2.0  # body heights a second: a run
_MAX_GROWTH = 1.6


def max_gap(fps: float) -> float:
    """Return for how many seconds a person may go unseen: at least one sample."""
    return max(3.0, 2.5 / fps)


def detection_id(source: str, time: float | None, position: int) -> int:
    """Name a detection by its place, so that every run gives it the same id."""
    digest = hashlib.sha256(f"{source} {time} {position}".encode()).digest()
    return int.from_bytes(digest[:8], "big") >> 1


class Seen(NamedTuple):
    """A track's detection at a time."""

    track: int
    time: float
    box: np.ndarray
    vector: np.ndarray


class Tracker:
    """Follow people through one video. A track has the id of its first detection.

    Args:
        earlier: where each track that is already stored was last seen.
    """

    def __init__(self, fps: float, earlier: Iterable[Seen] = ()) -> None:
        self._gap = max_gap(fps)
        self._last = {seen.track: seen for seen in earlier}

    def link(self, found: Sequence[Seen], until: float) -> list[int]:
        """Return the tracks of the next frame's people, who come as tracks of their own."""
        going_on = {new: old for old, new in pair_up(list(self._last.values()), found, self._gap)}
        tracks = [going_on.get(seen.track, seen.track) for seen in found]
        self._last = {k: seen for k, seen in self._last.items() if until - seen.time <= self._gap}
        for track, seen in zip(tracks, found, strict=True):
            self._last[track] = seen._replace(track=track, time=until)
        return tracks


def pair_up(earlier: Sequence[Seen], later: Sequence[Seen], gap: float) -> list[tuple[int, int]]:
    """Return the (earlier, later) tracks that show one person, at most ``gap`` seconds apart."""
    if not (earlier and later):
        return []
    earlier = sorted(earlier, key=lambda seen: seen.track)  # ties fall alike in a resumed run
    _, old_times, old_boxes, old_vectors = map(np.array, zip(*earlier, strict=True))
    _, times, boxes, vectors = map(np.array, zip(*later, strict=True))
    seconds = np.abs(times[:, None] - old_times)
    similarity = vectors @ old_vectors.T
    in_place = iou(boxes[:, None], old_boxes) > 0.5
    possible = similarity >= np.where(in_place, MIN_SIMILARITY_IN_PLACE, MIN_SIMILARITY)
    possible &= (seconds <= gap) & _within_reach(boxes, old_boxes, seconds)
    pairs = zip(*linear_sum_assignment(np.where(possible, -similarity, 0)), strict=True)
    return [(earlier[old].track, later[new].track) for new, old in pairs if possible[new, old]]


def _within_reach(boxes: np.ndarray, earlier: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    shift = boxes[:, None] - earlier
    distance = np.linalg.norm(shift[..., :2] + shift[..., 2:], axis=2) / 2
    now, before = sides(boxes)[:, 1, None], sides(earlier)[:, 1]
    taller, shorter = np.maximum(now, before), np.minimum(now, before)
    return (distance <= taller * (0.5 + _MAX_SPEED * seconds)) & (taller <= _MAX_GROWTH * shorter)
