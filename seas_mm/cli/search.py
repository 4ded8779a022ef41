import argparse
import json
import re
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seas_mm.cli import listing
from seas_mm.cli.arguments import (
    add_index,
    add_model_options,
    add_video_options,
    open_index,
    positive_integer,
)
from seas_mm.compat.collector import importing
from seas_mm.errors import InputError
from seas_mm.footage.moments import parse_seconds
from seas_mm.limits import ORDERS, check_model_options, check_question
from seas_mm.paths import check_input

if TYPE_CHECKING:
    from seas_mm.search.query import Query, SeveralPeopleError

NEEDS_CHOICE = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("images", nargs="*", type=Path, metavar="IMAGE", help="pictures or videos of one person")
    add_index(parser)
    choice: dict[str, Any] = {"dest": "choices", "action": "append", "default": []}
    add("--box", type=_box, metavar="X1,Y1,X2,Y2", help="the person; once for each IMAGE", **choice)
    add("--person", type=_person, metavar="N", help="or their number, from the left", **choice)
    add("--at", action="append", default=[], metavar="TIME", help="the moment, for each video")
    add(
        "--crop",
        action=argparse.BooleanOptionalAction,
        help="whether IMAGE is a cut-out person (default: its shape tells)",
    )
    add_video_options(parser)
    add("--top-k", type=positive_integer, default=10, metavar="K", help="default: 10")
    marks: dict[str, Any] = {
        "action": "extend",
        "type": listing.ids,
        "default": [],
        "metavar": "ID",
    }
    add("--like", help="a sighting of the person; may be repeated", **marks)
    add("--unlike", help="a sighting of someone else; may be repeated", **marks)
    add("--order", choices=ORDERS, default=ORDERS[0], help="time lists the top K as a route")
    listing.add_filters(parser)
    add("--exact", action="store_true", help="compare with every vector, however many")
    add("--plain-cosine", action="store_true", help="leave out the metric that the index learnt")
    listing.add_outputs(parser)
    add("--checkpoint", type=Path, metavar="FILE", help="not needed: the index holds its model")
    add_model_options(parser)


def _box(text: str) -> dict[str, Any]:
    numbers = re.split(r"[,;\s]+", text.strip("()[] "))
    try:
        x1, y1, x2, y2 = map(float, numbers)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text} is not four numbers, X1,Y1,X2,Y2") from None
    return {"box": (x1, y1, x2, y2)}


def _person(text: str) -> dict[str, Any]:
    return {"person": positive_integer(text)}


def run(args: argparse.Namespace) -> int:
    _check(args)
    with importing():
        from seas_mm.search.query import SeveralPeopleError, as_queries

    queries = as_queries(_queries(args), None, None)
    try:
        result = open_index(args).search(
            queries,
            top_k=args.top_k,
            exact=args.exact,
            plain_cosine=args.plain_cosine,
            like=args.like,
            unlike=args.unlike,
            order=args.order,
            **listing.filters(args),
        )
    except SeveralPeopleError as error:
        _ask_for_choice(error, args.json)
        return NEEDS_CHOICE
    listing.put_out(result, args, "--top-k")
    return 0


def _check(args: argparse.Namespace) -> None:
    check_question(args.top_k, args.order, args.like + args.unlike)
    check_model_options(args.device, args.precision, None)
    listing.check(args)
    for path in args.images:
        check_input(path)
    for moment in args.at:
        parse_seconds(moment)
    if len(args.choices) not in (0, len(args.images)):
        raise InputError("give one --box or --person for each IMAGE, in the same order, or none")


def _queries(args: argparse.Namespace) -> list["Query"]:
    from seas_mm.footage.files import is_video
    from seas_mm.search.query import Query

    if len(args.at) > sum(map(is_video, args.images)):
        raise InputError("give one --at for each video among the queries, and none for a picture")
    moments = iter(args.at)
    shared = {"crop": args.crop, "stream_fps": args.stream_fps, "aspect": args.aspect}
    return [
        Query(path, at=next(moments, None) if is_video(path) else None, **shared, **choice)
        for path, choice in zip(args.images, args.choices or [{}] * len(args.images), strict=True)
    ]


def _ask_for_choice(error: "SeveralPeopleError", as_json: bool) -> None:
    from seas_mm.drawing import draw_numbered
    from seas_mm.images import to_picture

    with tempfile.NamedTemporaryFile(prefix="seas-people-", suffix=".png", delete=False) as file:
        draw_numbered(to_picture(error.pixels), error.boxes).save(file, "PNG")
    boxes = error.boxes.round().astype(int).tolist()
    print(error, file=sys.stderr)
    if as_json:
        people = [{"person": number, "box": box} for number, box in enumerate(boxes, 1)]
        print(json.dumps({"people": people, "picture": file.name}, indent=2))
        return
    for number, box in enumerate(boxes, 1):
        print(f"{number:>3}  {','.join(map(str, box))}")
    print(f"They are drawn, numbered, in {file.name}")
