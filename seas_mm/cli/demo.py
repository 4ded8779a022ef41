import argparse
from pathlib import Path

from seas_mm.demo.run import run_demo


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--work-dir",
        type=Path,
        default=Path("work_dirs/demo"),
        metavar="DIR",
        help="for all that the demo makes (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> None:
    run_demo(args.work_dir)
