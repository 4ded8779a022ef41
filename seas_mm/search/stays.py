"""One person's stay in front of one camera: a track, and those linked to it in other files."""

from typing import NamedTuple

import numpy as np

from seas_mm.footage.source import Source
from seas_mm.index.shard import spans_of
from seas_mm.index.snapshot import Snapshot


class Leg(NamedTuple):
    """The part of a stay that one file shows."""

    source: Source
    track: int


class Extent(NamedTuple):
    """A leg's first detection, and its first and last sample, which are NaN for a still."""

    first_id: int
    start: float
    end: float


def stay_of(snapshot: Snapshot, leg: Leg) -> list[Leg]:
    """Return all legs of a stay, in the order of time."""
    stay = [leg]
    while earlier := snapshot.continued_from.get(stay[-1].source.id):
        if not (tracks := [old for old, new in earlier.links if new == stay[-1].track]):
            break
        stay.append(Leg(earlier, tracks[0]))
    stay.reverse()
    while (track := dict(stay[-1].source.links).get(stay[-1].track)) is not None:
        stay.append(Leg(snapshot.sources[str(stay[-1].source.continued_in)], track))
    return stay


def extent_of(snapshot: Snapshot, leg: Leg) -> Extent:
    pieces = []
    for shard, span in spans_of(snapshot.shards, leg.source.id):
        if len(rows := span.start + np.flatnonzero(shard.tracks[span] == leg.track)):
            pieces.append((shard.times[rows[0]], shard.untils[rows[-1]], shard.ids[rows[0]]))
    first, last = min(pieces), max(pieces)
    return Extent(int(first[2]), float(first[0]), float(last[1]))


def id_of(snapshot: Snapshot, stay: list[Leg]) -> str:
    """Name a stay after its first detection to be indexed, which later runs cannot change."""
    anchor = min(stay, key=lambda leg: leg.source.indexed)
    return f"s{extent_of(snapshot, anchor).first_id:016x}"  # a spreadsheet would round bare digits
