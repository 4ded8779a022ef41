"""Let sightings go on across one camera's consecutive files.

Links follow from the sources and their rows alone, so the order of indexing does not matter.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from seas_mm.footage.source import Source
from seas_mm.index.shard import Shard, first_seen, last_seen
from seas_mm.ingest.tracks import pair_up
from seas_mm.motion import max_gap

# Recorders state whole seconds, so files that follow each other may seem to overlap by less.
_CLOCK_SLACK = 0.999


class _Span(NamedTuple):
    start: float
    end: float
    id: str

    def overlaps(self, other: "_Span") -> bool:
        shared = min(self.end, other.end) - max(self.start, other.start)
        shorter = min(self.end - self.start, other.end - other.start)
        return shared >= min(_CLOCK_SLACK, shorter / 2)


class Timeline:
    """Each camera's dated videos, in the order of time. ``sources`` is the committer's own."""

    def __init__(self, sources: Mapping[str, Source]) -> None:
        self._sources = sources
        self._reach = 0.0
        self._starts: dict[str, list[tuple[float, str]]] = defaultdict(list)
        self._ends: dict[str, list[tuple[float, str]]] = defaultdict(list)
        for source in sources.values():
            for entries, entry in self._entries(source):
                entries.append(entry)
        for entries in [*self._starts.values(), *self._ends.values()]:
            entries.sort()

    def replace(self, old: Source | None, new: Source | None) -> set[str]:
        """Follow a change of the sources. Return those whose links it may have changed."""
        if old and new and self._only_went_on(old, new):
            return {new.id}
        for entries, entry in self._entries(old):
            del entries[bisect_left(entries, entry)]
        for entries, entry in self._entries(new):
            insort(entries, entry)
        near = {new.id} if new else set()
        for source in filter(None, (old, new)):
            if span := _span(source):
                for moment in span[:2]:
                    ends = self._ends[source.camera]
                    near.update(_between(ends, moment - 2 * self._reach, moment + 2 * self._reach))
        return near

    def linked(self, source: Source, shards: Sequence[Shard]) -> Source:
        """Return the source with its tracks linked to those of the camera's next file."""
        following = self.neighbour(source, later=True) if source.detections else None
        if following and self.neighbour(following, later=False) == source:
            offset = (following.recorded or 0) - (source.recorded or 0)
            gap = max_gap(min(source.rate, following.rate))
            leaving = last_seen(shards, source.id, offset - gap)
            by = source.length - offset + gap
            coming = first_seen(shards, following.id, by) if leaving else []
            shifted = [seen._replace(time=seen.time + offset) for seen in coming]
            if links := pair_up(leaving, shifted, gap):
                return source._replace(continued_in=following.id, links=tuple(sorted(links)))
        return source.unlinked()

    def neighbour(self, source: Source, later: bool) -> Source | None:
        """Return the file just after or before this one, unless two overlapping files vie."""
        if not (own := _span(source)):
            return None
        gap = max_gap(source.rate)
        if later:
            ids = _between(self._starts[source.camera], own.end - _CLOCK_SLACK, own.end + gap)
        else:
            ids = _between(self._ends[source.camera], own.start - gap, own.start + _CLOCK_SLACK)
            ids.reverse()
        spans = [span for id in ids if id != own.id and (span := _span(self._sources[id]))]
        spans = [s for s in spans if (s.start > own.start) == later and not s.overlaps(own)]
        if not spans or any(spans[0].overlaps(rival) for rival in spans[1:]):
            return None
        found = self._sources[spans[0].id]
        return found if (found.width, found.height) == (source.width, source.height) else None

    def _only_went_on(self, old: Source, new: Source) -> bool:
        """Tell whether a video was just read further, past all that the file before it links to."""
        return (
            self._reach + _CLOCK_SLACK < (old.last_time or 0) <= (new.last_time or 0)
            and (old.width, old.height, old.length) == (new.width, new.height, new.length)
            and old.read_as_far_as(new) == new._replace(extended=old.extended)
        )

    def _entries(self, source: Source | None) -> Iterable[tuple[list, tuple[float, str]]]:
        if source and (span := _span(source)):
            self._reach = max(self._reach, max_gap(source.rate))
            yield self._starts[source.camera], (span.start, span.id)
            yield self._ends[source.camera], (span.end, span.id)


def _span(source: Source) -> _Span | None:
    if source.fps is None or source.recorded is None:
        return None
    return _Span(source.recorded, source.recorded + source.length, source.id)


def _between(entries: list[tuple[float, str]], low: float, high: float) -> list[str]:
    return [
        id for _, id in entries[bisect_left(entries, (low,)) : bisect_left(entries, (high, "~"))]
    ]
