import argparse
import sys
from itertools import chain
from pathlib import Path

from seas_mm.cli.arguments import add_index, open_index
from seas_mm.cli.listing import ids
from seas_mm.limits import MARGIN, check_margin, sighting_number
from seas_mm.paths import check_output_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("ids", nargs="+", type=ids, metavar="ID", help="sightings, as search and browse name them")
    add_index(parser)
    add("--out", required=True, type=Path, metavar="DIR", help="the folder to write to")
    add(
        "--margin",
        type=float,
        default=MARGIN,
        metavar="SECONDS",
        help=f"before and after each sighting (default: {MARGIN:g})",
    )
    add("--box", action="store_true", help="draw a box round the person")


def run(args: argparse.Namespace) -> int:
    check_margin(args.margin)
    check_output_folder(args.out.expanduser())
    for id in chain(*args.ids):
        sighting_number(id)
    clips = open_index(args).clip(chain(*args.ids), args.out, args.margin, args.box)
    for clip in clips:
        if clip.path:
            length = f"{clip.seconds:.1f} s" if clip.seconds else "a still, so a picture"
            print(f"{clip.path}  ({length})")
        for problem in clip.problems:
            outcome = "its clip lacks a part" if clip.path else "no clip"
            print(f"{clip.id}: {outcome}: {problem}", file=sys.stderr)
    return int(any(clip.problems for clip in clips))
