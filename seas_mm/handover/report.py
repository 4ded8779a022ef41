"""A search as HTML that holds its own pictures and runs no script."""

import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from seas_mm.atomic import replacing
from seas_mm.drawing import outlined
from seas_mm.errors import InputError
from seas_mm.handover import statement
from seas_mm.handover.clips import Clip, Cutter
from seas_mm.handover.places import check_report_path, clips_folder
from seas_mm.handover.playback import Playback
from seas_mm.handover.timeline import charts
from seas_mm.images import as_jpeg, data_url, to_picture
from seas_mm.search.results import SearchResult, Sighting, in_time_order
from seas_mm.search.stays import stays_named

MAX_FRAMES, _FRAME_SIDE = 100, 1280
_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
)


class Stop(NamedTuple):
    """A sighting on the route. ``frame`` and ``link`` are addresses, or empty."""

    sighting: Sighting
    frame: str
    link: str
    problems: list[str]


def route_of(result: SearchResult) -> list[Sighting]:
    """Return the kept sightings or, if there are none, all that were listed."""
    return result.kept or in_time_order(result.matches)


def _unchecked(result: SearchResult) -> list[Sighting]:
    """Whoever checked sightings on the page hands over those, and no pictures of strangers."""
    is_listed = result.kept and result.question and result.question.lists_kept
    return [match for match in result.matches if is_listed and not match.kept]


def write_report(
    result: SearchResult, playback: Playback, path: Path, clips: bool, title: str
) -> None:
    """With ``clips``, the page links to MP4s in a folder beside it."""
    check_report_path(path, clips)
    route, stops = route_of(result), []
    framed = {s.id for s in sorted(route, key=lambda s: -(s.similarity or 0))[:MAX_FRAMES]}
    folder = clips_folder(path)
    for sighting in route:
        frame, clip = "", Clip(sighting.id)
        try:
            if clips and sighting.time is not None:
                snapshot = playback.folder.snapshot()
                (stay,) = stays_named(snapshot, [sighting.id])
                clip = Cutter(playback, snapshot, stay, box=True).save(folder)
            if sighting.id in framed:
                pixels = playback.frame(sighting.origin.id, sighting.time)
                picture = to_picture(outlined(pixels, np.array(sighting.box)))
                frame = data_url(as_jpeg(picture, _FRAME_SIDE))
        except InputError as error:
            clip.problems.append(str(error))
        link = quote(os.fsencode(f"{folder.name}/{clip.path.name}")) if clip.path else ""
        stops.append(Stop(sighting, frame, link, list(dict.fromkeys(clip.problems))))
    pictures = result.question.pictures if result.question else ()
    page = _TEMPLATES.get_template("report.html").render(
        title=title,
        result=result,
        pictures=[data_url(as_jpeg(one.picture)) for one in pictures],
        facts=statement.facts(result),
        coverage=statement.coverage(result.scope),
        charts=charts(route, result.scope),
        stops=stops,
        others=_unchecked(result),
        max_frames=MAX_FRAMES,
        data_url=data_url,
        when=statement.when,
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")
