"""``seas index --rebuild``."""

import argparse
from typing import TYPE_CHECKING

from seas_mm.cli.arguments import confirmed, open_index
from seas_mm.cluster.options import RayOptions
from seas_mm.errors import InputError

if TYPE_CHECKING:
    from seas_mm.index.rebuilding import Rebuild

_FOR_NEW_FOOTAGE = (
    *("paths", "keyframes", "aspect", "stream_fps", "camera", "start", "timezone", "exclude"),
    *("keep_unchanged", "include_forgotten", "watch", "keep"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("moving an index to another model (without PATH)")
    group.add_argument(
        "--rebuild",
        action="store_true",
        help="read its footage again with --model, --checkpoint or --config",
    )
    group.add_argument("--yes", "-y", action="store_true", help="do not ask about what is lost")


def run(args: argparse.Namespace, ray: RayOptions | bool) -> int:
    given = [name for name in _FOR_NEW_FOOTAGE if getattr(args, name)] + ["fps"] * (args.fps != 1)
    if given:
        option = "PATH" if given[0] == "paths" else f"--{given[0].replace('_', '-')}"
        raise InputError(
            f"--rebuild reads the index's own footage as before, so leave out {option}"
        )
    if not (args.model or args.checkpoint or args.config):
        raise InputError("--rebuild needs the new model: --model, --checkpoint or --config")
    index = open_index(args, with_own_model=True)
    model = args.checkpoint, args.config, args.scale
    if index.has_model(*model, args.model):
        print("The index has this model already.")
        return 0
    _list_losses(plan := index.plan_rebuilding())
    if plan.loses_anything and not (args.yes or confirmed("Rebuild without these? [y/N] ")):
        raise InputError("the index was not rebuilt; answer y, or pass --yes")
    index.rebuild(plan, *model, progress=True, ray=ray, model=args.model)
    print(
        f"The index now has {index.folder.snapshot().count} detections by the new model, from "
        f"{len(plan.files)} files. Its sightings have new ids."
    )
    return 0


def _list_losses(plan: "Rebuild") -> None:
    for source in plan.gone:
        print(f"lose {source.detections} detections: {source.path} is missing or overwritten")
    if plan.gone:
        print("If that footage has only moved, run seas index on its new place first.")
    for name in plan.searches:
        print(f"lose the saved search {name}, or its marks")
    if plan.ends_threshold:
        print("lose the threshold: calibrate again afterwards")
