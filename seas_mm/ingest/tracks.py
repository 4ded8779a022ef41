"""Link one person's detections in neighbouring frames, so that they count as one sighting."""

import hashlib
from collections.abc import Iterable
from typing import Any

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


def track_id(source: str, time: float | None, position: int) -> int:
    """Name a track after its first detection, so that a resumed run needs no counter."""
    digest = hashlib.sha256(f"{source} {time} {position}".encode()).digest()
    return int.from_bytes(digest[:8], "big") >> 1


class Tracker:
    """Follow people through one video.

    Args:
        earlier: rows already stored, with ``track``, ``until``, ``box`` and ``vector``.
    """

    def __init__(self, source: str, fps: float, earlier: Iterable[dict[str, Any]] = ()) -> None:
        self.source = source
        self._gap = max_gap(fps)
        self._last = {
            row["track"]: (row["until"], np.float32(row["box"]), np.float32(row["vector"]))
            for row in sorted(earlier, key=lambda row: row["until"])
        }

    def link(self, time: float, until: float, boxes: np.ndarray, vectors: np.ndarray) -> list[int]:
        """Return the track of each detection in the next frame."""
        self._last = {k: v for k, v in sorted(self._last.items()) if time - v[0] <= self._gap}
        tracks = [track_id(self.source, time, position) for position in range(len(boxes))]
        if self._last and tracks:
            times, old_boxes, old_vectors = map(np.array, zip(*self._last.values(), strict=True))
            similarity = vectors @ old_vectors.T
            in_place = iou(boxes[:, None], old_boxes) > 0.5
            needed = np.where(in_place, MIN_SIMILARITY_IN_PLACE, MIN_SIMILARITY)
            possible = (similarity >= needed) & _within_reach(boxes, old_boxes, time - times)
            known = list(self._last)
            for new, old in zip(*linear_sum_assignment(-similarity * possible), strict=True):
                if possible[new, old]:
                    tracks[new] = known[old]
        for track, box, vector in zip(tracks, boxes, vectors, strict=True):
            self._last[track] = until, box, vector
        return tracks


def _within_reach(boxes: np.ndarray, earlier: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    shift = boxes[:, None] - earlier
    distance = np.linalg.norm(shift[..., :2] + shift[..., 2:], axis=2) / 2
    now, before = sides(boxes)[:, 1, None], sides(earlier)[:, 1]
    taller, shorter = np.maximum(now, before), np.minimum(now, before)
    return (distance <= taller * (0.5 + _MAX_SPEED * seconds)) & (taller <= _MAX_GROWTH * shorter)
