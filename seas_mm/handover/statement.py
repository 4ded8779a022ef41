"""What a report says of how its search was made, in sentences for a reader who was not there."""

import time
from collections import defaultdict
from typing import NamedTuple

from seas_mm import __version__
from seas_mm.footage.moments import clock, iso_date, wall_clock
from seas_mm.footage.source import Source
from seas_mm.search.coverage import Stretch, clock_spans, stretches
from seas_mm.search.results import SearchResult, Sighting
from seas_mm.search.scope import Scope

_LISTED = 40


class Covered(NamedTuple):
    """One camera's footage that was searched or, for one ``reason``, was not."""

    camera: str
    reason: str | None
    files: int
    spans: list[str]


def facts(result: SearchResult) -> dict[str, str]:
    scope, question = result.scope, result.question
    manifest = scope.snapshot.manifest
    stated = {"Query": "None: this lists who was seen."}
    if question:
        asked = [picture.description for picture in question.pictures]
        for word, marked in (("kept", result.kept), ("rejected", result.rejected)):
            asked += [f"{len(marked)} {word}: {', '.join(s.id for s in marked)}"] if marked else []
        stated["Query"] = "; ".join(asked) + "."
    model = f"{manifest.model_name or 'Its name is not stored'} (identity {manifest.model[:16]})"
    if question:
        is_plain = question.plain_cosine or not scope.snapshot.metric
        model += ", by the plain cosine" if is_plain else ", in the metric that the index learnt"
    rates = sorted({_rate_of(source) for source in scope.snapshot.sources.values() if source.fps})
    if rates:
        model += ". Frames looked at in a second of video: " + " or ".join(f"{r:g}" for r in rates)
    return stated | {
        "Filters": "; ".join(scope.filters) or "None",
        "Cut-off": _cut_off(result),
        "Model": f"{model}.",
        "Written": f"{iso_date(time.time())}, by seas-mm {__version__}. Times are local.",
    }


def _rate_of(source: Source) -> float:
    """Key frames lie a little differently in each file, so their rate is rounded."""
    return source.rate if source.rate == source.fps else float(f"{source.rate:.2g}")


def when(sighting: Sighting) -> str:
    if not (sighting.span and sighting.first_seen):
        return "no date"
    return f"{_from_to(*sighting.span)} (UTC{sighting.first_seen[19:]})"


def _from_to(start: float, end: float) -> str:
    first, last = wall_clock(start), wall_clock(end)
    return first if first == last else f"{first} to {last.removeprefix(first[:11])}"


def _cut_off(result: SearchResult) -> str:
    if not result.more:
        return "None: the list held every sighting in the footage that was searched."
    count = len(result.matches)
    if not result.question:
        return f"Only the first {count} sightings are listed; there are more."
    lowest = min(match.similarity or 0 for match in result.matches)
    kind = "sightings" if result.question.lists_kept else "of the unchecked sightings"
    return (
        f"The list stopped after the {count} most similar {kind}, at a similarity of "
        f"{lowest:.3f}. The person may also be among those less similar."
    )


def coverage(scope: Scope) -> list[Covered]:
    groups = defaultdict(list)
    for stretch in stretches(scope):
        groups[scope.snapshot.camera_names[stretch.source.camera], stretch.left_out].append(stretch)
    return [
        Covered(camera, reason, len({stretch.source.id for stretch in own}), _spans(own))
        for (camera, reason), own in sorted(groups.items(), key=lambda group: group[0][0])
    ]


def _spans(found: list[Stretch]) -> list[str]:
    lines = [_from_to(start, end) for start, end in clock_spans(found)]
    lines += sorted(
        s.source.path + (f", {clock(s.start)} to {clock(s.end)}" if s.source.fps else "")
        for s in found
        if s.source.recorded is None
    )
    if (more := len(lines) - _LISTED) > 0:
        lines[_LISTED - 1 : -1] = [f"({more} more)"]
    return lines
