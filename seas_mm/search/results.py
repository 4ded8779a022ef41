"""The answer to a search, and its JSON and CSV forms."""

import csv
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image

from seas_mm.atomic import replacing
from seas_mm.footage.moments import clock
from seas_mm.footage.source import Source

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


@dataclass
class Sighting:
    """One person's stay before a camera. ``source``, ``time`` and ``box`` are of the best frame.

    Attributes:
        time, start, end: seconds into ``source``; None for a still.
        passes: whether it exceeds the calibrated threshold; None without one.
        source_state: ``present``, ``missing`` or ``overwritten``.
        id: that of one of its detections; later runs do not change it.
        first_seen, last_seen: the clock times of the whole stay, which may span several files.
    """

    source: str
    time: float | None
    start: float | None
    end: float | None
    box: list[float]
    similarity: float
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

    def to_dict(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("thumbnail", "origin")}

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
        return {True: "match", False: "under the threshold", None: "candidate"}[self.passes]


@dataclass
class SearchResult:
    """Sightings, best first. ``found`` is None where no threshold holds; ``verdict`` says why."""

    matches: list[Sighting]
    found: bool | None
    verdict: str
    threshold: float | None = None
    false_match_rate: float | None = None
    notes: list[str] = field(default_factory=list)
    queries: list[Image.Image] = field(default_factory=list, repr=False)

    def to_dict(self) -> dict[str, Any]:
        facts = {key: value for key, value in vars(self).items() if key != "queries"}
        return facts | {"matches": [match.to_dict() for match in self.matches]}

    def write_csv(self, path: str | Path) -> None:
        names = ["source", "time", "start", "end", "x1", "y1", "x2", "y2", "similarity", "score"]
        names += ["recorded", "passes", "source_state", "id", "camera", "first_seen", "last_seen"]
        options: dict[str, Any] = {"newline": "", "encoding": "utf-8-sig", "errors": "replace"}
        with replacing(path) as scratch, scratch.open("w", **options) as file:
            writer = csv.DictWriter(file, names, extrasaction="ignore")
            writer.writeheader()
            for match in self.matches:
                texts = {name: _as_text(getattr(match, name)) for name in ("source", "camera")}
                box = dict(zip(names[4:8], match.box, strict=True))
                writer.writerow(match.to_dict() | box | texts)


def _as_text(text: str) -> str:
    """Keep a spreadsheet from taking a name for a formula."""
    return "'" * text.startswith(_FORMULA_STARTS) + text
