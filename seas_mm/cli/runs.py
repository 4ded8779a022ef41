"""What ``train`` and ``test`` share: MMDetection's flags, turned into a config."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seas_mm.cli.arguments import add_import, import_plugin
from seas_mm.compat.config_bases import find_config
from seas_mm.errors import InputError
from seas_mm.paths import check_output_folder


def add_config_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cfg-options",
        nargs="+",
        action="extend",
        type=_setting,
        default=[],
        metavar="KEY=VALUE",
        help="override settings, such as train_dataloader.batch_size=2",
    )
    add_import(parser)


def _setting(text: str) -> str:
    if "=" not in text:
        raise argparse.ArgumentTypeError(f"{text} is not KEY=VALUE")
    return text


def config_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return ``--cfg-options`` as MMEngine reads them."""
    from mmengine.config import DictAction

    read = argparse.Namespace()
    try:
        DictAction([], "options")(argparse.ArgumentParser(), read, args.cfg_options)
    except AssertionError as error:
        raise InputError(f"--cfg-options: {error}") from error
    return read.options


def add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or the name of a shipped one")
    parser.add_argument(
        "--data-root",
        action="append",
        default=[],
        metavar="DIR",
        help="the dataset's folder; in a mix of datasets, OLD=NEW for each one that moves",
    )
    parser.add_argument("--work-dir", metavar="DIR", help="for logs and checkpoints")
    parser.add_argument("--launcher", choices=["none", "pytorch", "slurm", "mpi"], default="none")
    parser.add_argument("--local_rank", "--local-rank", type=int, default=0, help=argparse.SUPPRESS)
    add_config_options(parser)


def run_config(args: argparse.Namespace, loaders: Sequence[str] | None = None) -> Any:
    """Return the config that the arguments describe, for a run that reads ``loaders``."""
    find_config(args.config)
    if args.work_dir:
        check_output_folder(args.work_dir)
    for folder in args.data_root:
        if "=" not in folder and not Path(folder).expanduser().is_dir():
            raise InputError(f"{folder}: no such folder; name the dataset's with --data-root")
    import_plugin(args.imports)
    from seas_mm.configs import LOADERS, load_config, move_datasets

    sys.path.append(str(Path.cwd()))  # for custom_imports
    os.environ.setdefault("LOCAL_RANK", str(args.local_rank))
    config = load_config(args.config, config_options(args))
    move_datasets(config, args.data_root, loaders or LOADERS)
    # Under torchrun, processes that did not know of each other would overwrite each other's files.
    under_torchrun = "TORCHELASTIC_RUN_ID" in os.environ and args.launcher == "none"
    config.launcher = "pytorch" if under_torchrun else args.launcher
    default_folder = Path("work_dirs", Path(config.filename).stem)
    config.work_dir = args.work_dir or config.get("work_dir") or str(default_folder)
    check_output_folder(config.work_dir)
    config.setdefault("runner_type", "SEASRunner")
    return config
