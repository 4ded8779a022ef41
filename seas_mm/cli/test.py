import argparse
from pathlib import Path
from typing import Any

from seas_mm.cli.arguments import EXTRA_SCORES, add_extra_scores, add_reader_options
from seas_mm.cli.runs import add_run_options, run_config
from seas_mm.compat.component_names import stock_name
from seas_mm.errors import InputError
from seas_mm.limits import PRECISIONS
from seas_mm.paths import check_input, check_output, check_output_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_options(parser)
    # With nargs="?", argparse would miss a checkpoint that comes after an option.
    parser.add_argument("checkpoint", help="a two-step config needs none").required = False
    add_reader_options(parser)
    parser.add_argument("--out", metavar="FILE.npz", help="save the predictions, for seas score")
    add_extra_scores(parser)
    parser.add_argument(
        "--true-boxes", action="store_true", help="use the true boxes in place of detections"
    )
    parser.add_argument("--tta", action="store_true", help="merge augmented views of each image")
    parser.add_argument("--precision", choices=PRECISIONS, default="fp32", help="default: exact")
    parser.add_argument("--show-dir", metavar="DIR", help="draw each query's matches, and curves")
    parser.add_argument("--show", action="store_true", help="also show the pictures in a window")
    parser.add_argument("--wait-time", type=float, default=2, help="seconds a picture is shown")


def run(args: argparse.Namespace) -> None:
    _check(args)
    config = run_config(args, ["test_dataloader"])
    from seas_mm.backends.acceleration import accelerate
    from seas_mm.compat.distributed import leave_group
    from seas_mm.configs import augment_test, build_runner
    from seas_mm.datasets.mixes import leaf_configs

    if not config.get("test_dataloader"):
        raise InputError(f"{args.config}: has no test_dataloader")
    config.load_from, config.resume = args.checkpoint, False
    if args.options:
        for dataset in leaf_configs(config.test_dataloader.dataset):
            dataset["options"] = {**(dataset.get("options") or {}), **dict(args.options)}
    asked = {name: getattr(args, name) for name in EXTRA_SCORES}
    asked["out_file"] = args.out
    _search_metric(config.test_evaluator).update({k: value for k, value in asked.items() if value})
    if args.true_boxes:
        config.merge_from_dict({"model.test_cfg.use_true_boxes": True})
    if args.show or args.show_dir:
        folder = args.show_dir and str(Path(args.show_dir).resolve())
        config.default_hooks.setdefault("visualization", {"type": "SearchVisualizationHook"})
        config.default_hooks.visualization.update(
            draw=True, test_out_dir=folder, show=args.show, wait_time=args.wait_time
        )
    if args.tta:
        augment_test(config)
    # That hook would read the training set, which a test does not need.
    hooks = config.get("custom_hooks") or []
    config.custom_hooks = [hook for hook in hooks if stock_name(hook) != "EarlyStoppingHook"]
    runner = build_runner(config)
    runner.load_or_resume()
    accelerate(runner.bare_model, args.precision)
    runner.test()
    leave_group()


def _check(args: argparse.Namespace) -> None:
    if args.out:
        if not args.out.endswith(".npz"):
            raise InputError(f"{args.out}: predictions are saved as .npz")
        check_output(args.out)
    if args.show_dir:
        check_output_folder(args.show_dir)
    if args.checkpoint:
        check_input(Path(args.checkpoint).expanduser())
    if not args.wait_time >= 0:
        raise InputError(f"--wait-time is {args.wait_time}; give 0 or more seconds")


def _search_metric(evaluator: Any) -> Any:
    """Return the config of our metric, or else of the first."""
    metrics = evaluator.get("metrics", evaluator) if isinstance(evaluator, dict) else evaluator
    if not isinstance(metrics, list):
        return metrics
    return next((m for m in metrics if stock_name(m) == "PersonSearchMetric"), metrics[0])
