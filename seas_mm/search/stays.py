"""One person's stay in front of one camera: a track, and those linked to it in other files."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from seas_mm.errors import NotFoundError
from seas_mm.footage.source import Source
from seas_mm.index.shard import Shard
from seas_mm.index.snapshot import Snapshot
from seas_mm.limits import sighting_number


class Leg(NamedTuple):
    """The part of a stay that one file shows."""

    source: Source
    track: int


Stay = list[Leg]


class Extent(NamedTuple):
    """A leg's first detection, and its first and last sample, which are NaN for a still."""

    first_id: int
    start: float
    end: float


def leg_at(snapshot: Snapshot, shard: Shard, row: int) -> Leg:
    return Leg(snapshot.sources[shard.value("source", row)], int(shard.tracks[row]))


def stay_of(snapshot: Snapshot, leg: Leg) -> Stay:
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


def rows_of(snapshot: Snapshot, leg: Leg) -> list[tuple[Shard, np.ndarray]]:
    """Return a leg's detections. Within a shard they are in the order of time."""
    found = (
        (shard, span.start + np.flatnonzero(shard.tracks[span] == leg.track))
        for shard, span in snapshot.spans.get(leg.source.id, ())
    )
    return [(shard, rows) for shard, rows in found if len(rows)]


def extent_of(snapshot: Snapshot, leg: Leg) -> Extent:
    pieces = [(s.times[r[0]], s.untils[r[-1]], s.ids[r[0]]) for s, r in rows_of(snapshot, leg)]
    start, _, id = min(pieces)
    return Extent(int(id), float(start), float(max(end for _, end, _ in pieces)))


def id_of(snapshot: Snapshot, stay: Stay) -> str:
    """Name a stay after its first detection to be indexed, which later runs cannot change."""
    anchor = min(stay, key=lambda leg: leg.source.indexed)
    return f"s{extent_of(snapshot, anchor).first_id:016x}"  # a spreadsheet would round bare digits


def find_stays(snapshot: Snapshot, ids: Iterable[str]) -> dict[str, Stay]:
    """Return the stays of those ids that the index holds.

    A sighting still answers to its id after it is joined to another, or its start is forgotten.
    """
    numbers = {id: sighting_number(id) for id in ids}
    wanted, stays = np.array(list(numbers.values()), np.int64), {}
    for shard in snapshot.shards if numbers else ():
        for row in np.flatnonzero(np.isin(shard.ids, wanted)).tolist():
            stays[int(shard.ids[row])] = stay_of(snapshot, leg_at(snapshot, shard, row))
    lacking = np.setdiff1d(wanted, np.array(list(stays), np.int64))
    for shard in snapshot.shards if len(lacking) else ():  # a track has its first detection's id
        for row in np.flatnonzero(np.isin(shard.tracks, lacking)).tolist():
            if (track := int(shard.tracks[row])) not in stays:
                stays[track] = stay_of(snapshot, leg_at(snapshot, shard, row))
    return {id: stays[number] for id, number in numbers.items() if number in stays}


def ids_now(ids: Iterable[str], then: Snapshot, now: Snapshot) -> dict[str, str]:
    """Return today's ids of those sightings of which anything is left."""
    found = {}
    for id, stay in find_stays(then, ids).items():
        legs = (Leg(now.sources[s.id], track) for s, track in stay if s.id in now.sources)
        if leg := next((leg for leg in legs if rows_of(now, leg)), None):
            found[id] = id_of(now, stay_of(now, leg))
    return found


def stays_named(snapshot: Snapshot, ids: Iterable[str]) -> list[Stay]:
    """Return each stay once, and refuse an id that the index does not hold."""
    found = find_stays(snapshot, ids := list(ids))
    if missing := [id for id in ids if id not in found]:
        raise NotFoundError(f"{missing[0]}: no such sighting in this index; it may be forgotten")
    return list({stay[0]: stay for stay in found.values()}.values())
