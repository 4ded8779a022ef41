import argparse
import os
import shlex
from pathlib import Path

from seas_mm.cli.arguments import (
    add_exclude,
    add_import,
    add_video_options,
    import_plugin,
    positive_integer,
)
from seas_mm.compat.config_bases import find_config
from seas_mm.errors import InputError
from seas_mm.limits import CPU_FRAMES, GPU_FRAMES, MODELS, check_adapting, check_model_options
from seas_mm.paths import check_input, check_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="videos, numbered frames, folders"
    )
    parser.add_argument(
        "--out", required=True, type=Path, metavar="FILE", help="the new checkpoint, such as my.pth"
    )
    parser.add_argument(
        "--frames",
        type=positive_integer,
        metavar="N",
        help=f"look at no more frames (default: {CPU_FRAMES}, or {GPU_FRAMES} on a GPU)",
    )
    parser.add_argument(
        "--epochs",
        type=positive_integer,
        metavar="N",
        help="passes over them (default: the config's)",
    )
    parser.add_argument(
        "--config",
        metavar="FILE",
        help="the model to train (default: small, or the paper's on a GPU)",
    )
    parser.add_argument(
        "--teacher",
        "--model",
        metavar="NAME|FILE",
        help="what finds the people: openvino (default), detr, a checkpoint or a two-step config",
    )
    add_exclude(parser)
    add_video_options(parser)
    parser.add_argument("--device", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    add_import(parser)


def run(args: argparse.Namespace) -> int:
    _check(args)
    _show_only(args.device)
    import_plugin(args.imports)
    from seas_mm.adapt.run import adapt_model
    from seas_mm.inference.network import find_device

    find_device(args.device and args.device.partition(":")[0])
    names = "frames", "epochs", "config", "teacher", "exclude", "stream_fps", "aspect"
    done = adapt_model(args.paths, args.out, progress=True, **{n: getattr(args, n) for n in names})
    print(
        f"Wrote {args.out}. It learnt from {done.boxes} boxes of about {done.people} people, in "
        f"{done.frames} of the {done.seen} frames that were looked at.\n"
        f"Those frames and their model-labelled boxes are in {done.labels}, which you may delete.\n"
        f"Use it with: seas index PATH --index DIR --checkpoint {shlex.quote(str(args.out))}"
    )
    if done.problems:
        print(f"{len(done.problems)} files could not be read whole, such as {done.problems[0]}")
    return int(bool(done.problems))


def _check(args: argparse.Namespace) -> None:
    for path in args.paths:
        if not os.path.exists(path.expanduser()):  # noqa: PTH110, as Path raises for a long name
            raise InputError(f"{path}: no such file or folder")
    check_output(args.out.expanduser())
    check_adapting(args.frames, args.epochs)
    check_model_options(args.device, None, None)
    if args.config:
        find_config(args.config)
    if args.teacher not in (None, *MODELS) and not args.teacher.endswith(".py"):
        check_input(Path(args.teacher).expanduser())


def _show_only(device: str | None) -> None:
    """MMEngine trains on the first GPU that it can see."""
    kind, _, number = (device or "").partition(":")
    if kind == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    elif number:
        listed = os.environ.get("CUDA_VISIBLE_DEVICES")
        chosen = [number] if listed is None else listed.split(",")[int(number) : int(number) + 1]
        os.environ["CUDA_VISIBLE_DEVICES"] = "".join(chosen)
