"""Which footage a search looked at and which it did not, so that silence can be read rightly."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from seas_mm.footage.moments import clock, wall_clock
from seas_mm.footage.source import Source
from seas_mm.search.scope import Scope

NOT_CHOSEN = "not among the cameras or files asked for"
OUTSIDE = "outside the times asked for"
UNDATED = "has no known date"
STILL = "a still has no time into a video"
FORGOTTEN = "forgotten"
NOT_INDEXED = "not indexed yet"
UNREADABLE = "could not be read"
_JOIN_SECONDS = 2.0  # recorders lose about this much between two files


class Stretch(NamedTuple):
    """Seconds of one source. ``left_out`` says why they were not searched, or is None."""

    source: Source
    start: float
    end: float
    left_out: str | None


def stretches(scope: Scope, sources: Iterable[Source] | None = None) -> list[Stretch]:
    """Divide the index's sources, or some of them, into what was searched and what was not."""
    sources = scope.snapshot.sources.values() if sources is None else sources
    return [stretch for source in sources for stretch in _divided(scope, source)]


def _divided(scope: Scope, source: Source) -> Iterator[Stretch]:
    length, window = source.length, scope.window(source)
    if scope.chosen is not None and source.id not in scope.chosen:
        yield Stretch(source, 0, length, NOT_CHOSEN)
    elif window is None:
        yield Stretch(source, 0, length, UNDATED if source.recorded is None else STILL)
    elif not length:
        yield Stretch(source, 0, 0, None if window[0] <= 0 < window[1] else OUTSIDE)
    else:
        read, unread = length, None
        if source.resume_at is not None:
            read, unread = source.resume_at, NOT_INDEXED
        elif source.problem:
            read, unread = (source.last_time or 0) + 1 / source.rate, UNREADABLE
        start, ends = 0.0, [source.forgotten_until, min(window[0], read), min(window[1], read)]
        reasons = FORGOTTEN, OUTSIDE, None, OUTSIDE, unread
        for end, reason in zip([*ends, read, length], reasons, strict=True):
            if (end := min(end, length)) > start:
                yield Stretch(source, start, end, reason)
                start = end


def clock_spans(found: Iterable[Stretch]) -> list[tuple[float, float]]:
    """Return the clock times of the dated stretches, with those that touch joined."""
    spans: list[tuple[float, float]] = []
    dated = (
        (began + s.start, began + s.end) for s in found if (began := s.source.recorded) is not None
    )
    for start, end in sorted(dated):
        if spans and start <= spans[-1][1] + _JOIN_SECONDS:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return spans


def why_nothing(scope: Scope) -> tuple[str, bool]:
    """Explain a scope without detections, and tell whether it covers any footage at all."""
    found = stretches(scope)
    asked = f" ({', '.join(scope.filters)})" if scope.filters else ""
    if any(stretch.left_out is None for stretch in found):
        return f"Nobody was detected in the footage that was searched{asked}.", True
    chosen = [stretch for stretch in found if stretch.left_out != NOT_CHOSEN]
    facts = [f"No indexed footage fits what was asked for{asked}, so nothing was searched."]
    if spans := clock_spans(chosen):
        first, last = wall_clock(spans[0][0]), wall_clock(spans[-1][1])
        gaps = ", with gaps" * (len(spans) > 1)
        facts.append(f"The dated footage runs from {first} to {last}{gaps}.")
    if longest := max((stretch.source.length for stretch in chosen), default=0):
        facts.append(f"The longest video lasts {clock(longest)}.")
    return " ".join(facts), False
