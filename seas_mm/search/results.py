"""A question, its answer, and the answer's JSON and CSV forms."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seas_mm.atomic import replacing
from seas_mm.footage.moments import clock
from seas_mm.footage.source import Source
from seas_mm.paths import check_output
from seas_mm.search.query import Embedded
from seas_mm.search.scope import Scope
from seas_mm.spreadsheets import inert


@dataclass
class Question:
    """What is sought: the person of some pictures, and of the sightings with the ids ``like``.

    ``lists_kept`` says whether those count among the ``top_k``.
    """

    pictures: Sequence[Embedded] = ()
    like: Sequence[str] = ()
    unlike: Sequence[str] = ()
    top_k: int = 10
    order: str = "similarity"
    exact: bool = False
    plain_cosine: bool = False
    lists_kept: bool = True


@dataclass
class Sighting:
    """One person's stay before a camera. ``source``, ``time`` and ``box`` are of the best frame.

    Attributes:
        time, start, end: seconds into ``source``; None for a still.
        passes: whether it exceeds the calibrated threshold; None without one.
        source_state: ``present``, ``missing`` or ``overwritten``.
        id: that of one of its detections; later runs do not change it.
        first_seen, last_seen: the clock times of the whole stay, which may span several files.
        span: the same, in seconds since 1970.
        similarity: None where there is no query.
        kept: whether the search was told that this is the person.
        is_query: whether a query's picture was taken from this very sighting.
    """

    source: str
    time: float | None
    start: float | None
    end: float | None
    box: list[float]
    similarity: float | None
    score: float
    recorded: str | None
    passes: bool | None
    source_state: str
    id: str
    camera: str
    first_seen: str | None
    last_seen: str | None
    thumbnail: bytes = field(repr=False)
    origin: Source = field(repr=False)
    span: tuple[float, float] | None = field(repr=False)
    kept: bool = False
    is_query: bool = False

    def to_dict(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("thumbnail", "origin", "span")}

    def when(self) -> str:
        if self.time is None or self.start is None or self.end is None:
            return "still"
        return f"{clock(self.time)} (seen {clock(self.start)} to {clock(self.end)})"

    def stay(self) -> str:
        """Return its clock times, or nothing where they are unknown."""
        if self.first_seen == self.last_seen:
            return self.first_seen or ""
        return f"{self.first_seen} to {self.last_seen}"

    def label(self) -> str:
        judged = {True: "match", False: "under the threshold", None: "candidate"}[self.passes]
        return ("kept" if self.kept else judged) + " (the query itself)" * self.is_query


def in_time_order(sightings: Iterable[Sighting]) -> list[Sighting]:
    """Return a route. Sightings without a date come last, file by file."""
    return sorted(sightings, key=lambda s: (not s.span, s.span or (), s.source, s.start or 0))


@dataclass
class SearchResult:
    """Sightings, by default best first. ``found`` is None where no threshold holds.

    Attributes:
        more: whether the scope holds sightings beyond these.
        kept, rejected: those that the question named, in the order of time, whatever the scope.
        question: None for a list of who was seen.
    """

    matches: list[Sighting]
    found: bool | None
    verdict: str
    scope: Scope = field(repr=False, compare=False)
    threshold: float | None = None
    false_match_rate: float | None = None
    notes: list[str] = field(default_factory=list)
    more: bool = False
    kept: list[Sighting] = field(default_factory=list)
    rejected: list[Sighting] = field(default_factory=list)
    question: Question | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        names = "found", "verdict", "threshold", "false_match_rate", "notes", "more"
        lists = {"matches": self.matches, "kept": self.kept, "rejected": self.rejected}
        sightings = {name: [one.to_dict() for one in listed] for name, listed in lists.items()}
        return sightings | {name: getattr(self, name) for name in names}

    def write_csv(self, path: str | Path) -> None:
        check_output(path)
        write_table(self.matches, path)


def write_table(sightings: Iterable[Sighting], path: str | Path) -> None:
    names = ["source", "time", "start", "end", "x1", "y1", "x2", "y2", "similarity", "score"]
    names += ["recorded", "passes", "source_state", "id", "camera", "first_seen", "last_seen"]
    options: dict[str, Any] = {"newline": "", "encoding": "utf-8-sig", "errors": "replace"}
    with replacing(path) as scratch, scratch.open("w", **options) as file:
        writer = csv.DictWriter(file, [*names, "kept", "is_query"], extrasaction="ignore")
        writer.writeheader()
        for sighting in sightings:
            texts = {name: inert(getattr(sighting, name)) for name in ("source", "camera")}
            box = dict(zip(names[4:8], sighting.box, strict=True))
            writer.writerow(sighting.to_dict() | box | texts)
