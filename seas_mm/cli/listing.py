"""What ``search`` and ``browse`` share: their filters, and the forms of their lists."""

import argparse
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seas_mm.errors import InputError
from seas_mm.footage.moments import parse_moment
from seas_mm.footage.suffixes import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from seas_mm.handover.places import check_report_path
from seas_mm.paths import check_output

if TYPE_CHECKING:
    from seas_mm.api import Result
    from seas_mm.search.results import Sighting

_TIME = "a date such as 2026-05-31T18:30, or seconds or H:MM:SS into each video"


def ids(text: str) -> list[str]:
    """Read one id, or several as they are pasted from a table."""
    return re.findall(r"[^\s,;]+", text) or [text]


def add_filters(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add("--camera", metavar="NAME", help="only this camera; may be repeated", **repeated)
    add("--source", metavar="S", help="only this file, folder or pattern", **repeated)
    add("--after", metavar="T", help=_TIME)
    add("--before", metavar="T", help="likewise")


def filters(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("camera", "source", "after", "before")}


def add_outputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--json", action="store_true", help="print the result as JSON")
    add("--csv", type=Path, metavar="FILE", help="write the sightings as a table")
    add("--html", type=Path, metavar="FILE", help="write a self-contained report")
    add("--clips", action="store_true", help="with --html, also cut the clips that it links to")


def check(args: argparse.Namespace) -> None:
    """Refuse a filter that cannot be read, and an output that cannot be written."""
    for moment in (args.after, args.before):
        if moment is not None:
            parse_moment(moment)
    for out in filter(None, (args.csv, args.html)):
        if out.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
            raise InputError(f"{out}: that names footage, not a .csv or .html file to write")
    if args.clips and not args.html:
        raise InputError("--clips needs --html; seas clip cuts clips without a report")
    if args.csv:
        check_output(args.csv)
    if args.html:
        check_report_path(args.html, args.clips)
    if args.csv and args.html and args.csv.resolve() == args.html.resolve():
        raise InputError(f"{args.csv}: is named by both --csv and --html")


def put_out(result: "Result", args: argparse.Namespace, count_option: str) -> None:
    if args.csv:
        result.write_csv(args.csv)
    if args.html:
        result.write_html(args.html, args.clips)
    if args.json:
        print(json.dumps(result.to_dict(), indent=2))
        return
    print(result.verdict, *result.notes, sep="\n")
    for number, match in enumerate(result.matches, 1):
        print(f"{number:>3}  {_line(match)}")
    if result.more:
        print(f"There are more sightings; a larger {count_option} lists them.")


def _line(match: "Sighting") -> str:
    state = "" if match.source_state == "present" else f" ({match.source_state})"
    facts = [] if match.similarity is None else [f"{match.similarity:.3f}", match.label()]
    facts += [match.camera, match.source + state, match.when()]
    facts += [f"box {','.join(f'{x:.0f}' for x in match.box)}", match.stay(), match.id]
    return "  ".join(filter(None, facts))
