import argparse
import json
from typing import Any

from seas_mm.cli.arguments import add_index, open_index
from seas_mm.footage.moments import clock

_LISTED = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_index(parser)
    parser.add_argument("--json", action="store_true", help="print everything as JSON")


def run(args: argparse.Namespace) -> None:
    info = open_index(args).info()
    if args.json:
        print(json.dumps(info, indent=2))
        return
    sources = info["sources"]
    frames, skipped = (sum(source[key] for source in sources) for key in ("frames", "skipped"))
    print(f"format      {info['format_version']}")
    print(
        f"model       {info['model'][:16]}, {info['embed_dims']} dimensions, scale {info['scale']}"
    )
    print(
        f"detections  {info['detections']} in {frames} frames; {skipped} unchanged frames skipped"
    )
    print(f"threshold   {_threshold(info['calibration'])}")
    print(f"sources     {len(sources)}, and {info['forgotten']} forgotten")
    for source in sorted(sources, key=lambda source: not _remarks(source))[:_LISTED]:
        length = (
            clock(source["duration"])
            if source["duration"]
            else "video"
            if source["fps"]
            else "still"
        )
        facts = [
            length,
            f"{source['detections']} detections",
            source["recorded"],
            *_remarks(source),
        ]
        print(f"  {source['path']}: {', '.join(filter(None, facts))}")
    if len(sources) > _LISTED:
        print(f"  and {len(sources) - _LISTED} more, which --json lists")


def _threshold(calibration: dict[str, Any] | None) -> str:
    if calibration is None:
        return "none; seas calibrate stores one"
    stated = "{threshold:.3f} for a rate of {rate:g} at {detections} detections".format(
        **calibration
    )
    return stated if calibration["holds"] else f"{stated}; outgrown, so calibrate again"


def _remarks(source: dict[str, Any]) -> list[str]:
    state = None if source["state"] == "present" else source["state"]
    return list(
        filter(None, [state, None if source["finished"] else "unfinished", source["problem"]])
    )
