"""Link one person's detections in neighbouring frames, so that they count as one sighting.

One model gives strangers a cosine of 0.8, and another gives one person 0.5. So vectors count only
by how much closer a pair is than its rivals, beside motion and colour, which need no model.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from seas_mm.boxes import sides
from seas_mm.motion import best_rivals, centres, max_gap, within_reach

# The weights of a logistic regression on PRW's training frames and PETS 2009, rounded. The start
# is lowered: joining two people hides a sighting, while splitting one only repeats it.
_START, _WAIT, _MISS, _COLOUR, _RIVALRY = 4.2, 1.5, 2.7, 5.4, 11.5
_MAX_RIVALRY = 0.4
_SAME_COLOURS = 0.5
_STILL = np.zeros(2)


def detection_id(source: str, time: float | None, position: int, rebuilds: int = 0) -> int:
    """Name a detection by its place, so that every run gives it the same id.

    Another model may have someone else at that place, so no id outlives a rebuild.
    """
    digest = hashlib.sha256(f"{source} {time} {position}{'+' * rebuilds}".encode()).digest()
    return int.from_bytes(digest[:8], "big") >> 1


class Seen(NamedTuple):
    """A track's detection at a time. ``velocity`` is in pixels a second."""

    track: int
    time: float
    box: np.ndarray
    vector: np.ndarray
    colours: np.ndarray
    velocity: np.ndarray = _STILL

    def leaving(self, before: "Seen | None", until: float) -> "Seen":
        """Return how the track stands at ``until``, the end of its frame's unchanged samples."""
        if before is None or until > self.time:
            return self._replace(time=until)
        seconds = max(self.time - before.time, 0.5)  # over less, a box's jitter would dominate
        return self._replace(velocity=(centres(self.box) - centres(before.box)) / seconds)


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
        for track, seen in zip(tracks, found, strict=True):
            self._last[track] = seen._replace(track=track).leaving(self._last.get(track), until)
        self._last = {k: seen for k, seen in self._last.items() if until - seen.time <= self._gap}
        return tracks


def pair_up(earlier: Sequence[Seen], later: Sequence[Seen], gap: float) -> list[tuple[int, int]]:
    """Return the (earlier, later) tracks that show one person, at most ``gap`` seconds apart."""
    if not (earlier and later):
        return []
    from scipy.optimize import linear_sum_assignment  # slow to import, and a search does without

    earlier = sorted(earlier, key=lambda seen: seen.track)  # ties fall alike in a resumed run
    odds = _log_odds(_stacked(earlier), _stacked(later), gap).clip(0)
    pairs = zip(*linear_sum_assignment(odds, maximize=True), strict=True)
    return [(earlier[old].track, later[new].track) for new, old in pairs if odds[new, old]]


def _stacked(seen: Sequence[Seen]) -> dict[str, np.ndarray]:
    return dict(zip(Seen._fields, map(np.array, zip(*seen, strict=True)), strict=True))


def _log_odds(old: dict[str, np.ndarray], new: dict[str, np.ndarray], gap: float) -> np.ndarray:
    """Return for each new and each old detection how likely they are one person."""
    from scipy.spatial.distance import cdist

    seconds = np.abs(new["time"][:, None] - old["time"])
    expected = centres(old["box"]) + old["velocity"] * seconds[..., None]
    heights = np.maximum(sides(new["box"])[:, 1, None], sides(old["box"])[:, 1]).clip(1)
    miss = np.linalg.norm(centres(new["box"])[:, None] - expected, axis=2) / heights
    colour = cdist(new["colours"], old["colours"])
    nearness = -np.log(cdist(new["vector"], old["vector"]) + 1e-6)
    rivals = best_rivals(np.where(seconds <= gap, nearness, -np.inf))
    # Without a rival a vector says nothing, and colour takes its place.
    rivalry = np.where(np.isfinite(rivals), rivals - nearness, 1.5 * (colour - _SAME_COLOURS))
    odds = _START - _WAIT * seconds / gap - _MISS * miss / (0.5 + 0.5 * seconds)
    odds -= _COLOUR * colour + _RIVALRY * rivalry.clip(-_MAX_RIVALRY, _MAX_RIVALRY)
    possible = (seconds <= gap) & within_reach(new["box"], old["box"], seconds) & np.isfinite(odds)
    return np.where(possible, odds, -np.inf)
