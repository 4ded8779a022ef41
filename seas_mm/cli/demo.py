import argparse
from pathlib import Path

from seas_mm.cli.arguments import import_plugin
from seas_mm.demo.folder import check_demo_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--work-dir",
        type=Path,
        default=Path("work_dirs/demo"),
        metavar="DIR",
        help="for all that the demo makes (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> None:
    check_demo_folder(args.work_dir)
    import_plugin()
    from seas_mm.demo.run import run_demo

    run_demo(args.work_dir)
