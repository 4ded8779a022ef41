import argparse
import json
from collections import defaultdict
from typing import Any

from seas_mm.cli.arguments import add_index, open_index
from seas_mm.footage.moments import clock

_LISTED, _MIN_LISTED = 50, 3
_DATES = {
    "stated": "stated with --start",
    "device": "from the device's capture time",
    "path": "from the path",
    "creation_time": "from creation_time",
    "unknown": "unknown",
}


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
    scale = f"scale {info['scale']}" if info["scale"] else "frames at their own size"
    facts = info["model_name"], info["model"][:16], f"{info['embed_dims']} dimensions", scale
    print(f"model       {', '.join(filter(None, facts))}")
    if info["model_warning"]:
        print(f"warning     {info['model_warning']}")
    print(
        f"detections  {info['detections']} in {frames} frames; {skipped} unchanged frames skipped"
    )
    print(f"metric      {_metric(info['metric'])}")
    print(f"threshold   {_threshold(info['calibration'])}")
    print(f"sources     {len(sources)}, and {info['forgotten']} forgotten")
    by_camera = defaultdict(list)
    for source in sorted(sources, key=lambda source: not _remarks(source)):
        by_camera[source["camera"]].append(source)
    listed = max(_LISTED // max(len(by_camera), 1), _MIN_LISTED)
    for camera in info["cameras"]:
        print(f"\n{_camera(camera)}")
        for source in by_camera[camera["name"]][:listed]:
            print(f"  {_source(source)}")
        if camera["sources"] > listed:
            print(f"  and {camera['sources'] - listed} more, which --json lists")


def _camera(camera: dict[str, Any]) -> str:
    span = f", {camera['first']} to {camera['last']}" if camera["first"] else ""
    dates = ", ".join(f"{count} {_DATES[origin]}" for origin, count in camera["dated_by"].items())
    counts = "{sources} sources, {detections} detections".format(**camera)
    return f"camera {camera['name']}: {counts}{span}\n  dates: {dates}"


def _source(source: dict[str, Any]) -> str:
    kind = "video" if source["fps"] else "still"
    length = clock(source["duration"]) if source["duration"] else kind
    facts = [length, f"{source['detections']} detections", source["recorded"], *_remarks(source)]
    return f"{source['path']}: {', '.join(filter(None, facts))}"


def _metric(metric: dict[str, Any] | None) -> str:
    if metric is None:
        return "the plain cosine"
    if metric["method"] == "tracks":
        return "learnt from {tracks} tracks among {detections} detections".format(**metric)
    return "learnt from look-alikes among {detections} detections".format(**metric)


def _threshold(calibration: dict[str, Any] | None) -> str:
    if calibration is None:
        return "none; seas calibrate stores one"
    stated = "{threshold:.3f} for a rate of {rate:g} at {detections} detections".format(
        **calibration
    )
    return (
        stated if calibration["holds"] else f"{stated}; the index has changed, so calibrate again"
    )


def _remarks(source: dict[str, Any]) -> list[str]:
    state = None if source["state"] == "present" else source["state"]
    return list(
        filter(None, [state, None if source["finished"] else "unfinished", source["problem"]])
    )
