"""A search as HTML that holds its own pictures. All text from outside is escaped here."""

import base64
import io
from collections import defaultdict
from html import escape
from pathlib import Path

from PIL import Image

from seas_mm.atomic import replacing
from seas_mm.footage.moments import clock
from seas_mm.search.results import SearchResult, Sighting

CAUTION = "Matches rest on clothing and build. They are leads for a person to check."
_MIN_SPAN, _LANE = 2.5, 20  # percent of the width; pixels
STYLE = """
.seas-line { margin: 10px 0; overflow-wrap: anywhere }
.seas-axis { position: relative; background: #8882; border-radius: 4px }
.seas-span { position: absolute; height: 18px; line-height: 18px;
  border-radius: 4px; text-align: center; font-size: 13px; color: #fff !important;
  background: #1f6feb; box-shadow: 0 0 0 1px #fff }
.seas-span.seas-True { background: #1a7f37 }
.seas-span.seas-False { background: #6e7781 }
.seas-ends { display: flex; justify-content: space-between; font-size: 12px; opacity: .7 }
"""
_PAGE_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 960px; margin: 24px auto; padding: 0 16px }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; padding: 8px; border-top: 1px solid #8884 }
td.source { overflow-wrap: anywhere }
img { height: 128px; border-radius: 4px; vertical-align: middle }
small { opacity: .7 }
"""


def write_report(result: SearchResult, path: str | Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(report(result), encoding="utf-8", errors="replace")


def report(result: SearchResult) -> str:
    """Return a whole page."""
    queries = " ".join(_image(_jpeg(picture), "the query") for picture in result.queries)
    rows = "".join(_row(rank, match) for rank, match in enumerate(result.matches, 1))
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Person search</title><style>{_PAGE_STYLE}{STYLE}</style></head>
<body><h1>Person search</h1><p>{queries}</p>{summary(result)}
<table><tr><th>Rank</th><th>Person</th><th>Similarity</th><th>Source</th><th>Time</th></tr>
{rows}</table>
<p><small>{CAUTION} This page holds pictures of people: treat it as personal data.</small></p>
</body></html>
"""


def summary(result: SearchResult) -> str:
    """Return the verdict, and a timeline for each video."""
    videos = defaultdict(list)
    for rank, match in enumerate(result.matches, 1):
        if match.time is not None:
            videos[match.origin.id].append((rank, match))
    text = f"<p><b>{escape(result.verdict)}</b> {escape(' '.join(result.notes))}</p>"
    return text + "".join(map(_timeline, videos.values()))


def _timeline(ranked: list[tuple[int, Sighting]]) -> str:
    source = ranked[0][1].origin
    length = max(source.length, 0.1)
    spans = ""
    lanes: list[list[tuple[float, float]]] = []  # sightings that overlap go below each other
    for rank, match in ranked:
        start, end = (100 * (time or 0) / length for time in (match.start, match.end))
        start = min(start, 100 - _MIN_SPAN)
        end = max(end, start + _MIN_SPAN)
        free = (n for n, lane in enumerate(lanes) if all(b <= start or end <= a for a, b in lane))
        if (lane := next(free, len(lanes))) == len(lanes):
            lanes.append([])
        lanes[lane].append((start, end))
        place = f"left:{start:.2f}%;width:{end - start:.2f}%;top:{lane * _LANE}px"
        attributes = f'class="seas-span seas-{match.passes}" style="{place}" title="{match.when()}"'
        spans += f"<div {attributes}>{rank}</div>"
    return (
        f'<div class="seas-line">{escape(ranked[0][1].camera)}: {escape(Path(source.path).name)}'
        f'<div class="seas-axis" style="height:{len(lanes) * _LANE}px">{spans}</div>'
        f'<div class="seas-ends"><span>{clock(0)}</span><span>{clock(length)}</span></div></div>'
    )


def _row(rank: int, match: Sighting) -> str:
    state = "" if match.source_state == "present" else f" <b>({match.source_state})</b>"
    box = ", ".join(f"{x:.0f}" for x in match.box)
    return (
        f"<tr><td>{rank}</td><td>{_image(match.thumbnail, f'sighting {rank}')}</td>"
        f"<td>{match.similarity:.3f}<br><small>{match.label()}</small></td>"
        f'<td class="source"><b>{escape(match.camera)}</b><br>{escape(match.source)}{state}'
        f"<br><small>box {box}</small></td>"
        f"<td>{match.when()}<br><small>{match.stay()}</small></td></tr>\n"
    )


def _image(jpeg: bytes, description: str) -> str:
    return (
        f'<img alt="{description}" src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">'
    )


def _jpeg(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=90)
    return buffer.getvalue()
