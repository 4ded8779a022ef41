import argparse

from seas_mm.cli.arguments import add_index, confirmed, open_index
from seas_mm.errors import InputError
from seas_mm.footage.moments import parse_date


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="*", metavar="SOURCE", help="a file, folder or pattern")
    add_index(parser)
    parser.add_argument(
        "--source", action="append", default=[], metavar="S", help="the same as SOURCE"
    )
    parser.add_argument("--before", metavar="DATE", help="only what was recorded before this")
    parser.add_argument("--yes", "-y", action="store_true", help="do not ask")


def run(args: argparse.Namespace) -> None:
    if args.before is not None:
        parse_date(args.before)
    index = open_index(args)
    from seas_mm.search import cases

    removal = index.plan_forgetting(args.sources + args.source, args.before)
    for source in removal.whole:
        print(f"remove {source.path}: all {source.detections} detections")
    for source, count in removal.partial.items():
        print(f"remove {source.path}: the first {count} of {source.detections} detections")
    for source in removal.undated:
        print(f"keep {source.path}: its date is unknown; name it, without --before, to remove it")
    if removal.ends_threshold:
        print(
            "The index will learn its metric anew without them, so calibrate it again afterwards."
        )
    if removal.detections and (index.folder.path / cases.FOLDER).exists():
        print("Saved searches lose these sightings, and go if they keep no others.")
    if not (removal.whole or removal.partial):
        print("There is nothing to remove.")
    elif not (args.yes or confirmed(f"Remove {removal.detections} detections for good? [y/N] ")):
        raise InputError("nothing was removed; answer y, or pass --yes")
    else:
        print(f"Removing {removal.detections} detections. The footage is not touched.")
    index.forget(removal)  # even an empty removal clears up after one that was killed
