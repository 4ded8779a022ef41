import argparse
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from seas_mm.cli.arguments import add_dataset, add_import, import_modules
from seas_mm.errors import InputError
from seas_mm.paths import check_output_folder

if TYPE_CHECKING:
    from seas_mm.datasets.structures import Scene, Split


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset(parser)
    parser.add_argument(
        "--show-dir",
        type=Path,
        default=Path("work_dirs/check-data"),
        metavar="DIR",
        help="where annotated frames go (default: %(default)s)",
    )
    parser.add_argument("--frames", type=int, default=3, help="how many to draw from each split")
    add_import(parser)


def run(args: argparse.Namespace) -> int:
    if args.frames < 0:
        raise InputError(f"--frames is {args.frames}; give 0 or more")
    if args.frames:
        check_output_folder(args.show_dir)
    from seas_mm.datasets.formats import find_format
    from seas_mm.datasets.problems import Problems

    import_modules(args.imports)
    dataset = find_format(args.dataset)
    root = dataset.locate(args.data_root)
    print(f"{args.dataset} at {root}")
    problems = Problems()
    for name in ("train", "test"):
        split = dataset.read(root, name, problems, **dict(args.options))
        problems.check_images(split.scenes)
        print(f"{name}:")
        for kind, count in _counts(split).items():
            official = dataset.official.get(name, {}).get(kind)
            print(f"  {kind:<10}{count:>8}" + (f"  (official: {official})" if official else ""))
        if split.protocols:
            print(f"  protocols: {', '.join(split.protocols)}")
        occupied = [scene for scene in split.scenes if len(scene.boxes)]
        chosen = occupied[:: max(1, len(occupied) // max(args.frames, 1))][: args.frames]
        for number, scene in enumerate(chosen, 1):
            with suppress(InputError):  # a broken image is listed below
                _draw(scene, args.show_dir / f"{name}_{number}.png")
    faults = {*problems.errors, *problems.doubts}
    for kind, lines in (("note", set(problems.notes) - faults), ("problem", faults)):
        for line in sorted(lines):
            print(f"{kind}: {line}")
    print(f"{len(faults)} problems.")
    return int(bool(faults))


def _counts(split: "Split") -> dict[str, int]:
    from seas_mm.datasets.structures import UNKNOWN

    counts = {
        "images": len(split.scenes),
        "cameras": len({scene.camera for scene in split.scenes}),
        "boxes": sum(int((~scene.ignored).sum()) for scene in split.scenes),
        "labelled": sum(int((s.identities[~s.ignored] != UNKNOWN).sum()) for s in split.scenes),
        "ignored": sum(int(scene.ignored.sum()) for scene in split.scenes),
        "people": len(split.people),
    }
    main = next(iter(split.protocols.values()), None)
    return counts | ({"queries": len(main.queries)} if main else {})


def _draw(scene: "Scene", path: Path) -> None:
    from seas_mm.datasets.structures import UNKNOWN
    from seas_mm.drawing import BLUE, GREEN, GREY, draw_boxes
    from seas_mm.images import read_image, to_picture

    styles = [
        ("ignored", GREY) if ignored else ("?", BLUE) if person == UNKNOWN else (str(person), GREEN)
        for person, ignored in zip(scene.identities, scene.ignored, strict=True)
    ]
    labels, colours = zip(*styles, strict=True)
    picture = draw_boxes(to_picture(read_image(scene.path)), scene.boxes, labels, colours)
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path)
    print(f"  drew {scene.name} as {path}")
