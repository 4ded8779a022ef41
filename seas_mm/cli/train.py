import argparse
from pathlib import Path

from seas_mm.cli.runs import add_run_options, config_options, run_config
from seas_mm.compat.component_names import stock_name
from seas_mm.errors import InputError
from seas_mm.paths import check_input

_WRAPPERS = (None, "OptimWrapper", "SafeAmpOptimWrapper")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_options(parser)
    parser.add_argument("--amp", action="store_true", help="use mixed precision on a GPU")
    parser.add_argument(
        "--auto-scale-lr",
        action="store_true",
        help="keep the batch of each process, and scale the learning rate to the global batch",
    )
    parser.add_argument(
        "--resume",
        nargs="?",
        const="auto",
        metavar="CHECKPOINT",
        help="go on from a checkpoint (default: the work folder's latest)",
    )


def run(args: argparse.Namespace) -> None:
    if args.resume and args.resume != "auto":
        check_input(Path(args.resume).expanduser())
    config, options = run_config(args), config_options(args)
    from seas_mm.compat.distributed import leave_group
    from seas_mm.configs import build_runner

    if config.model.get("type") == "TwoStep":
        raise InputError(f"{args.config}: a two-step model is not trained; test it as it is")
    if "train_dataloader.batch_size" in options:
        config.planned_ranks = options.get("planned_ranks")  # as typed: for each process
    if args.amp and stock_name(config.optim_wrapper) in _WRAPPERS:
        config.optim_wrapper.type = "AmpOptimWrapper"
    if args.auto_scale_lr:
        config.auto_scale_lr.enable = True
    if args.resume:
        config.resume = True
        config.load_from = None if args.resume == "auto" else args.resume
    build_runner(config).train()
    leave_group()
