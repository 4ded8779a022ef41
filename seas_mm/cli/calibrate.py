import argparse

from seas_mm.cli.arguments import add_dataset, add_index, add_model_options, open_index
from seas_mm.limits import check_rate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_index(parser)
    add_dataset(parser)
    parser.add_argument(
        "--rate",
        type=float,
        default=0.05,
        help="the chance that a search for an absent person returns a match (default: 0.05)",
    )
    add_model_options(parser)


def run(args: argparse.Namespace) -> None:
    check_rate(args.rate)
    options = dict(args.options)
    found = open_index(args).calibrate(args.dataset, args.data_root, args.rate, True, **options)
    print(
        f"Stored the threshold {found.threshold:.3f} ({found.crop_threshold:.3f} for crops), from "
        f"{found.people} people: among these {found.detections:,} detections, a search for an "
        f"absent person passes it {100 * found.rate:g}% of the time."
    )
