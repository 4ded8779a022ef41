import argparse
from pathlib import Path

from seas_mm.cli.arguments import add_dataset, add_import, add_protocols, read_split
from seas_mm.paths import check_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset(parser)
    parser.add_argument("--out", required=True, type=Path, metavar="FILE.json")
    parser.add_argument("--split", choices=("train", "test"), default="test", help="default: test")
    add_protocols(parser, "every protocol")
    add_import(parser)


def run(args: argparse.Namespace) -> None:
    check_output(args.out)
    from seas_mm.evaluation.scoring import with_protocols
    from seas_mm.evaluation.split_file import write_split

    root, split = read_split(args, args.split)
    if args.protocols:
        split = with_protocols(split, args.protocols)
    write_split(split, args.split, root, args.out)
    print(f"Wrote {len(split.scenes)} images and {len(split.queries)} queries to {args.out}")
