"""From a query's vector to sightings."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from seas_mm.errors import InputError
from seas_mm.footage.moments import Moment, iso_date, parse_moment
from seas_mm.index import store as tables
from seas_mm.index.catalog import Source, select
from seas_mm.index.manifest import Calibration
from seas_mm.index.store import Store, all_of, among
from seas_mm.search.results import SearchResult, Sighting

MAX_TOP_K = 10_000
_HITS_PER_SIGHTING = 12


@dataclass
class Scope:
    """The part of an index to search."""

    sources: Sequence[str | Path] = ()
    after: Moment | None = None
    before: Moment | None = None

    def resolve(self, known: dict[str, Source]) -> tuple[str | None, list[str]]:
        """Return the filter on an index of these sources, and notes on what it cannot reach."""
        chosen = select(known.values(), self.sources)
        parts = [among("source", [source.id for source in chosen])] if self.sources else []
        after, before = (None if m is None else parse_moment(m) for m in (self.after, self.before))
        if after is not None and type(after) is type(before) and after > before:  # type: ignore[operator]
            raise InputError(f"nothing is both after {self.after} and before {self.before}")
        if isinstance(after, datetime):
            parts.append(f"recorded + coalesce(until - time, 0) >= {after.timestamp()}")
        elif after is not None:
            parts.append(f"until >= {after}")
        if isinstance(before, datetime):
            parts.append(f"recorded < {before.timestamp()}")
        elif before is not None:
            parts.append(f"time <= {before}")
        searched = [source for source in chosen if source.detections]
        notes = []
        for kind, lacking, words in (
            (datetime, "recorded", "sources without a known date"),
            (float, "fps", "stills, which have no time into a video"),
        ):
            count = sum(getattr(source, lacking) is None for source in searched)
            if count and kind in (type(after), type(before)):
                notes.append(f"Not searched: {count} {words}.")
        return all_of(*parts), notes

    def lateness(self, row: dict[str, Any]) -> float:
        """Return how far into the unchanged frames that a row stands for this scope begins."""
        if self.after is None or row["time"] is None:
            return 0.0
        if isinstance(after := parse_moment(self.after), datetime):
            return max(after.timestamp() - row["recorded"], 0.0)
        return max(after - row["time"], 0.0)


def best_tracks(
    store: Store, vector: np.ndarray, count: int, where: str | None, exact: bool = False
) -> list[dict[str, Any]]:
    """Return the best hit of each of the ``count`` best tracks."""
    exact = exact or store.count(where) <= tables.EXACT_ROWS
    best: dict[int, dict[str, Any]] = {}
    wanted = count * _HITS_PER_SIGHTING
    while len(best) < count:
        # Someone who stands still fills any number of hits, so known tracks are shut out.
        rest = all_of(where, f"NOT {among('track', best)}" if best else None)
        hits = store.nearest(vector, wanted, rest, exact)
        for hit in hits:
            best.setdefault(hit["track"], hit)
        if len(hits) < wanted:
            break
    return sorted(best.values(), key=lambda hit: -hit["similarity"])[:count]


def search(
    store: Store,
    vector: np.ndarray,
    top_k: int,
    scope: Scope,
    calibration: Calibration | None,
    from_crop: bool = False,
    exact: bool = False,
) -> SearchResult:
    """Return the best sightings, judged by the threshold if one holds."""
    if not 1 <= top_k <= MAX_TOP_K:
        raise InputError(f"top-k is {top_k}; it must lie from 1 to {MAX_TOP_K:,}")
    known = store.sources()
    where, notes = scope.resolve(known)
    hits = best_tracks(store, vector, top_k, where, exact)
    rows = store.take([hit["_rowid"] for hit in hits])
    spans = _spans(store, [row["track"] for row in rows if row["time"] is not None])
    matches = [
        _sighting(row, known[row["source"]], hit["similarity"], spans, scope.lateness(row))
        for hit, row in zip(hits, rows, strict=True)
        if row["source"] in known  # not so while its first commit is under way
    ]
    result = _judged(matches, calibration, store.count(), from_crop)
    result.notes += notes
    if unfinished := sum(s.resume_at is not None and not s.forgotten for s in known.values()):
        result.notes.append(f"{unfinished} sources are only partly indexed so far.")
    return result


def _spans(store: Store, tracks: list[int]) -> dict[int, tuple[float, float]]:
    if not tracks:
        return {}
    rows = store.rows(["track", "time", "until"], among("track", tracks))
    spans = rows.group_by("track").aggregate([("time", "min"), ("until", "max")]).to_pylist()
    return {span["track"]: (span["time_min"], span["until_max"]) for span in spans}


def _sighting(
    row: dict[str, Any], source: Source, similarity: float, spans: dict, lateness: float
) -> Sighting:
    start, end = spans.get(row["track"], (None, None))
    return Sighting(
        source=source.path,
        time=None if row["time"] is None else row["time"] + lateness,
        start=start,
        end=end,
        box=[round(x, 2) for x in row["box"]],
        similarity=similarity,
        score=row["score"],
        recorded=iso_date(row["recorded"] and row["recorded"] + lateness),
        passes=None,
        source_state=source.state(),
        thumbnail=row["thumbnail"],
        origin=source,
    )


def _judged(
    matches: list[Sighting], calibration: Calibration | None, size: int, from_crop: bool
) -> SearchResult:
    no_claim = "so no match is claimed: these are only the most similar people."
    if calibration is None:
        return SearchResult(matches, None, f"The index has no threshold, {no_claim}")
    if not calibration.covers(size):
        grown = f"The index has grown from {calibration.detections:,} to {size:,} detections"
        return SearchResult(matches, None, f"{grown} since it was calibrated, {no_claim}")
    threshold = calibration.crop_threshold if from_crop else calibration.threshold
    for match in matches:
        match.passes = match.similarity > threshold
    passing = sum(bool(match.passes) for match in matches)
    verdict = f"Found: {passing} of these sightings pass" if passing else "Not found: nobody passes"
    verdict += (
        f" the threshold of {threshold:.3f}, which a search for an absent person passes "
        f"{100 * calibration.rate:g}% of the time."
    )
    return SearchResult(matches, passing > 0, verdict, threshold, calibration.rate)
