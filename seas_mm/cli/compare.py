import argparse
from pathlib import Path

from seas_mm.cli.arguments import (
    EXTRA_SCORES,
    add_dataset,
    add_extra_scores,
    add_import,
    add_protocols,
    read_split,
)
from seas_mm.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--method",
        dest="methods",
        required=True,
        action="append",
        nargs="+",
        metavar=("NAME", "PREDICTIONS.npz"),
        help="a method's name, then one predictions file for each seed; repeat for each method",
    )
    add_dataset(parser)
    add_protocols(parser, "the main one")
    add_extra_scores(parser)
    parser.add_argument(
        "--baseline", metavar="NAME", help="show differences from this method (default: all pairs)"
    )
    parser.add_argument(
        "--figures",
        nargs="+",
        choices=("mAP", "top1", "top5", "top10"),
        default=("mAP", "top1"),
        help="default: mAP top1",
    )
    parser.add_argument(
        "--confidence",
        type=_fraction,
        default=0.95,
        metavar="P",
        help="of each interval (default: %(default)s)",
    )
    parser.add_argument("--format", choices=("text", "markdown", "latex", "csv"), default="text")
    add_import(parser)


def run(args: argparse.Namespace) -> None:
    from seas_mm.evaluation.comparison import Method, check_methods, compare
    from seas_mm.evaluation.comparison_tables import render

    # Spaces are dropped, so that " -BMN" can name a method that would pass for an option.
    methods = [Method(name.strip(), list(map(Path, files))) for name, *files in args.methods]
    baseline = args.baseline and args.baseline.strip()
    if unnamed := [name for name, _ in methods if name.endswith(".npz")]:
        raise InputError(f"--method {unnamed[0]}: give the method's name first, then its files")
    check_methods(methods, baseline)
    _, split = read_split(args)
    extras = {name: getattr(args, name) for name in EXTRA_SCORES}
    comparison = compare(
        methods, split, args.protocols, args.figures, baseline, args.confidence, **extras
    )
    print(render(comparison, args.format), end="")


def _fraction(text: str) -> float:
    try:
        if 0 < float(text) < 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text} is not a number between 0 and 1, such as 0.95")
