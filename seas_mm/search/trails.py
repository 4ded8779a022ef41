"""Where a person is at any moment of their stay."""

from typing import NamedTuple

import numpy as np

from seas_mm.boxes import iou
from seas_mm.footage.source import Source
from seas_mm.index.shard import spans_of
from seas_mm.index.snapshot import Snapshot
from seas_mm.search.stays import Leg, Stay, rows_of, stay_of

_SAME_PERSON_IOU = 0.4  # a box between two samples is only a guess


class Spot(NamedTuple):
    """A box in an indexed source, given by its id. ``time`` is None for a still."""

    source: str
    time: float | None
    box: np.ndarray


class Trail:
    """Between two detections a person is taken to move in a straight line."""

    def __init__(self, snapshot: Snapshot, stay: Stay) -> None:
        self._rate = stay[0].source.rate
        pieces = [
            (np.nan_to_num(column[rows]) + (leg.source.recorded or 0), shard.boxes[rows])
            for leg in stay
            for shard, rows in rows_of(snapshot, leg)
            for column in (shard.times, shard.untils)
        ]
        moments, boxes = map(np.concatenate, zip(*pieces, strict=True))
        self._moments, order = np.unique(moments, return_index=True)
        self._boxes = boxes[order]

    def box_at(self, source: Source, time: float, samples: float = 0.25) -> np.ndarray | None:
        """Return None for a time more than so many ``samples`` outside the stay."""
        moment, slack = (source.recorded or 0) + time, samples / self._rate
        if not self._moments[0] - slack <= moment <= self._moments[-1] + slack:
            return None
        return np.array([np.interp(moment, self._moments, side) for side in self._boxes.T])


def stay_at(snapshot: Snapshot, spot: Spot) -> Stay | None:
    """Return the stay of the person in a box, if they were detected there."""
    if (source := snapshot.sources.get(spot.source)) is None:
        return None
    time, reach, tracks = spot.time or 0, 2 / source.rate, set()
    for shard, span in spans_of(snapshot.shards, source.id):
        begun = np.nan_to_num(shard.times[span]) <= time + reach
        tracks.update(shard.tracks[span][begun & ~(shard.untils[span] < time - reach)].tolist())
    best, found = _SAME_PERSON_IOU, None
    for stay in (stay_of(snapshot, Leg(source, track)) for track in sorted(tracks)):
        box = Trail(snapshot, stay).box_at(source, time, samples=1)
        if box is not None and (overlap := float(iou(box, spot.box))) > best:
            best, found = overlap, stay
    return found
