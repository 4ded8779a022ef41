"""Arguments that several commands share."""

import argparse
import json
import math
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seas_mm.compat.collector import importing
from seas_mm.compat.config_bases import find_config
from seas_mm.errors import InputError
from seas_mm.limits import DEVICES, PRECISIONS, check_model_choice, check_model_options
from seas_mm.paths import check_input

if TYPE_CHECKING:
    from seas_mm.datasets.structures import Split

EXTRA_SCORES = ("cbgm", "fixed_iou", "fitted_metric", "weighted")


def positive_number(text: str) -> float:
    value = float(text)
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return value


def positive_integer(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a positive whole number")
    return int(text)


def confirmed(question: str) -> bool:
    print(question, end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def add_import(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--import",
        dest="imports",
        action="append",
        default=[],
        metavar="MODULE",
        help="import a module that registers your own components; may be repeated",
    )


def import_modules(names: Sequence[str]) -> None:
    """Import the modules of ``--import``, looking in the current folder too."""
    _find_modules(names)
    for name in names:
        try:
            with importing():
                import_module(name)
        except ModuleNotFoundError as error:
            raise InputError(f"--import {name}: {error}") from error


def _find_modules(names: Sequence[str]) -> None:
    if names:
        sys.path.append(str(Path.cwd()))
    for name in names:
        package = name.partition(".")[0]
        if package not in sys.modules and not (package and find_spec(package)):
            raise InputError(f"--import {name}: No module named {package!r}")


def import_plugin(imports: Sequence[str] = ()) -> None:
    """Import MMDetection, or say in one line what is missing, and then those of ``--import``."""
    _find_modules(imports)
    import_module("seas_mm.plugin")
    import_modules(imports)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of commands that run a checkpoint."""
    parser.add_argument(
        "--device",
        help=f"{DEVICES} (default: cuda if it can be used, else cpu)",
    )
    parser.add_argument(
        "--precision",
        choices=PRECISIONS,
        default="auto",
        help="fp32 is the exact model; auto, the default, is the fastest that keeps its accuracy",
    )
    add_import(parser)


def add_index(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--index", required=True, type=Path, metavar="DIR", help="the index's folder"
    )


def add_exclude(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="PATTERN",
        help="leave out such files and folders; may be repeated",
    )


def add_video_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--aspect", metavar="W:H", help="the true shape of half-width videos, such as 16:9"
    )
    parser.add_argument(
        "--stream-fps",
        type=positive_number,
        metavar="N",
        help="the rate at which streams without timestamps, such as .h264, were recorded",
    )


def open_index(args: argparse.Namespace, with_own_model: bool = False) -> Any:
    """Return the ``PersonIndex`` that the arguments name, perhaps without the model they name."""
    given = vars(args)
    check_model_options(*map(given.get, ("device", "precision", "scale")))
    check_model_choice(*map(given.get, ("checkpoint", "config", "model")))
    if given.get("checkpoint"):
        check_input(args.checkpoint.expanduser())
    if given.get("config"):
        find_config(args.config)
    with importing():
        from seas_mm.api import PersonIndex

    import_modules(given.get("imports", ()))
    if with_own_model:
        return PersonIndex(args.index, device=args.device, precision=args.precision)
    names = "checkpoint", "device", "precision", "scale", "config", "model"
    return PersonIndex(args.index, *map(given.get, names))


def add_dataset(parser: argparse.ArgumentParser) -> None:
    """Add the options that name a labelled dataset."""
    parser.add_argument(
        "--dataset", required=True, metavar="{prw,cuhk-sysu,mot,coco}", help="its format"
    )
    parser.add_argument("--data-root", required=True, type=Path, metavar="DIR")
    add_reader_options(parser)


def read_split(args: argparse.Namespace, name: str = "test") -> tuple[Path, "Split"]:
    """Return the root of the dataset that the arguments name, and one of its splits."""
    from seas_mm.datasets.formats import find_format
    from seas_mm.datasets.problems import Problems

    import_modules(args.imports)
    dataset, problems = find_format(args.dataset), Problems()
    root = dataset.locate(args.data_root)
    split = dataset.read(root, name, problems, **dict(args.options))
    problems.raise_errors()
    return root, split


def add_protocols(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--protocol",
        dest="protocols",
        action="append",
        default=[],
        metavar="NAME",
        help=f"such as cross_camera or g100; may be repeated (default: {default})",
    )


def add_reader_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--option",
        dest="options",
        action="append",
        default=[],
        type=_option,
        metavar="KEY=VALUE",
        help="an option of the dataset's reader, such as min_gap=2; may be repeated",
    )


def add_extra_scores(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cbgm", action="store_true", help="also score with context rescoring")
    parser.add_argument(
        "--fixed-iou", action="store_true", help="also score with IoU 0.5, as the SEAS authors do"
    )
    parser.add_argument(
        "--weighted",
        action="store_true",
        help="also score with each cosine times the detection's score, as NAE and SeqNet do",
    )
    parser.add_argument(
        "--fitted-metric",
        action="store_true",
        help="also score with a metric fitted to the test footage, without its labels",
    )


def _option(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text} is not KEY=VALUE")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value
