import argparse
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from seas_mm.cli import rebuild
from seas_mm.cli.arguments import (
    add_exclude,
    add_index,
    add_model_options,
    add_video_options,
    open_index,
    positive_integer,
    positive_number,
)
from seas_mm.cluster.options import RayOptions
from seas_mm.errors import InputError
from seas_mm.footage.moments import wall_clock

if TYPE_CHECKING:  # help and usage errors need none of the index's libraries
    from seas_mm.index.forgetting import Removal
    from seas_mm.index.report import IndexReport

_EXAMPLES = 3
_COUNTS = {
    "known": "files were indexed already",
    "moved": "files were recognised in a new place",
    "other_rate": "were indexed at another --fps or with --keyframes; forget them and add "
    "--include-forgotten",
    "other_aspect": "were indexed with another --aspect; forget them and add --include-forgotten",
    "undated": "files have no known start time; --start states one",
    "excluded": "files or folders were left out by --exclude",
    "overwritten": "files have been overwritten; their old sightings stay, marked as such",
    "forgotten": "forgotten files were left out; --include-forgotten takes them back",
    "other_files": "files have no picture's or video's extension and were passed over",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="images, videos, folders"
    )
    add_index(parser)
    parser.add_argument(
        "--model", type=str.lower, metavar="NAME", help="of a new index: openvino (default) or detr"
    )
    parser.add_argument("--checkpoint", type=Path, metavar="FILE", help="or a trained model")
    parser.add_argument("--config", metavar="FILE", help="or a two-step config of your own")
    parser.add_argument(
        "--fps", type=positive_number, default=1.0, metavar="N", help="frames a second (default: 1)"
    )
    parser.add_argument(
        "--keyframes",
        action="store_true",
        help="decode key frames only: much faster, but they may be seconds apart",
    )
    add_video_options(parser)
    parser.add_argument("--camera", metavar="NAME", help="default: taken from each file's path")
    parser.add_argument(
        "--start", metavar="DATE", help="when the one file given began, such as 2026-05-31T18:30"
    )
    parser.add_argument(
        "--timezone",
        metavar="ZONE",
        help="of times that carry none, such as Europe/Paris or +02:00 (default: this machine's)",
    )
    add_exclude(parser)
    parser.add_argument(
        "--keep-unchanged", action="store_true", help="also look at frames with no local change"
    )
    parser.add_argument(
        "--include-forgotten", action="store_true", help="index forgotten sources again"
    )
    parser.add_argument(
        "--scale",
        nargs=2,
        type=int,
        metavar=("LONG", "SHORT"),
        help="fit frames to this size, in a new index (default: chosen by the model)",
    )
    parser.add_argument(
        "--watch", action="store_true", help="go on indexing what is added, until stopped"
    )
    parser.add_argument(
        "--interval",
        type=positive_number,
        default=10.0,
        metavar="SECONDS",
        help="how long --watch waits between two looks (default: 10)",
    )
    parser.add_argument(
        "--keep",
        type=positive_number,
        metavar="DAYS",
        help="forget, without asking, all of the index that was recorded and indexed longer ago",
    )
    add_model_options(parser)
    rebuild.add_arguments(parser)
    _add_ray_options(parser)
    parser.set_defaults(usage_error=parser.error)


def _add_ray_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("several GPUs or machines (each option implies --ray)")
    group.add_argument(
        "--ray", action="store_true", help="give the files to workers, one a GPU or one a core"
    )
    group.add_argument(
        "--ray-address",
        metavar="HOST:PORT",
        help="join this Ray cluster (default: start Ray for this machine alone)",
    )
    group.add_argument(
        "--ray-workers", type=positive_integer, metavar="N", help="use at most so many workers"
    )
    group.add_argument(
        "--ray-cores", type=positive_integer, metavar="N", help="give each worker so many cores"
    )


def run(args: argparse.Namespace) -> int:
    if args.rebuild:
        return rebuild.run(args, _ray(args))
    if not args.paths:
        args.usage_error("the following arguments are required: PATH")
    if not any(path.expanduser().exists() for path in args.paths):
        raise InputError(f"{args.paths[0]}: no such file or folder")
    names = "paths", "fps", "stream_fps", "camera", "timezone", "aspect", "exclude", "keep"
    options = {name: getattr(args, name) for name in names}
    options |= {"skip_unchanged": not args.keep_unchanged, "progress": True}
    options |= {"keyframes": args.keyframes, "ray": _ray(args)}
    if args.watch:
        if args.start or args.include_forgotten:
            raise InputError("--start and --include-forgotten are for one run, not for --watch")
        with closing(open_index(args).watch(interval=args.interval, **options)) as reports:
            _follow(reports)
        return 0
    index = open_index(args)
    report = index.add(start=args.start, include_forgotten=args.include_forgotten, **options)
    _describe(report)
    if report.expired:
        _describe_expiry(report.expired)
    if report.problems:
        print(f"{len(report.problems)} files, named above, could not be read whole.")
    elif not (report.files or report.known or report.forgotten or report.excluded or args.keep):
        raise InputError(f"{args.paths[0]}: holds no pictures or videos")
    return int(bool(report.problems))


def _ray(args: argparse.Namespace) -> RayOptions | bool:
    given = args.ray_address, args.ray_workers, args.ray_cores
    if not args.ray and given == (None, None, None):
        return False
    (options := RayOptions(*given, args.imports)).check_usable(args.device)
    return options


def _follow(reports: Iterator["IndexReport"]) -> None:
    print("Watching for new footage; Ctrl+C stops.", flush=True)
    for number, report in enumerate(reports):
        for problem in report.problems:
            print(f"skipped: {problem}", file=sys.stderr)
        if number == 0:
            _describe(report)
        elif report.frames:
            undated = f" {report.undated} {_COUNTS['undated']}." * bool(report.undated)
            print(f"{wall_clock(time.time())}  {_added(report)}{undated}")
        if (gone := report.expired) and (number == 0 or gone.whole or gone.partial or gone.undated):
            _describe_expiry(gone)
        sys.stdout.flush()


def _added(report: "IndexReport") -> str:
    return (
        f"Added {report.detections} detections from {report.frames} frames of {report.files} "
        f"files; skipped {report.skipped_frames} frames with no change."
    )


def _describe(report: "IndexReport") -> None:
    print(_added(report))
    for name, words in _COUNTS.items():
        if count := getattr(report, name):
            print(f"{count} {words}.")
    if (report.frames and not report.detections) or report.small_people > report.detections / 2:
        found = "Most people are very small" if report.detections else "Nobody was found"
        print(f"{found}. If people are missed, make a new index with a larger --scale.")
    if system := report.system_files:
        print(f"{len(system)} previews, bins or snapshots were left out: {_examples(system)}")


def _describe_expiry(removal: "Removal") -> None:
    print(
        f"--keep forgot {removal.detections} detections: {len(removal.whole)} sources, and the "
        f"start of {len(removal.partial)} more. The footage is not touched."
    )
    if undated := [source.path for source in removal.undated]:
        print(
            f"{len(undated)} sources have no date, so they stay until seas forget names them: "
            f"{_examples(undated)}"
        )
    if removal.ends_threshold:
        print("The index has learnt its metric anew without them, so calibrate it again.")


def _examples(paths: list[str]) -> str:
    return ", ".join(paths[:_EXAMPLES]) + ", ..." * (len(paths) > _EXAMPLES)
