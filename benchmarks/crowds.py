"""Check that the fast default loses nobody whom the exact model finds in a crowd."""

import argparse
from pathlib import Path

import numpy as np

from seas_mm.boxes import iou
from seas_mm.datasets.formats import find_format
from seas_mm.datasets.problems import Problems
from seas_mm.datasets.structures import Scene
from seas_mm.images import read_image
from seas_mm.inference.inferencer import PersonSearchInferencer

Case = tuple[np.ndarray, np.ndarray]
TILES = 4


def labelled(scene: Scene) -> Case:
    return read_image(scene.path), scene.boxes[~scene.ignored]


def tiled(scenes: list[Scene]) -> Case:
    images, boxes = zip(*map(labelled, scenes[:: len(scenes) // TILES**2][: TILES**2]), strict=True)
    size = np.array(images[0].shape[1::-1])
    shifts = [np.tile(size * (n % TILES, n // TILES), 2) for n in range(TILES**2)]
    picture = np.vstack(
        [np.hstack(images[row * TILES : (row + 1) * TILES]) for row in range(TILES)]
    )
    return picture, np.concatenate(
        [part + shift for part, shift in zip(boxes, shifts, strict=True)]
    )


def compare(name: str, cases: list[Case], args: argparse.Namespace, scale: object = None) -> None:
    found = {}
    for precision in ("fp32", *args.precisions):
        model = PersonSearchInferencer(args.checkpoint, precision=precision, scale=scale)  # type: ignore[arg-type]
        overlaps = [
            iou(truth[:, None], model(x)[0].pred_instances.bboxes.numpy()) for x, truth in cases
        ]
        found[precision] = mine = np.concatenate([o.max(1, initial=0) >= 0.5 for o in overlaps])
        lost, gained = (found["fp32"] & ~mine).sum(), (mine & ~found["fp32"]).sum()
        print(
            f"{name}, {precision}: {mine.sum()} of {len(mine)} found, {lost} lost, {gained} gained"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("crowd", type=Path, help="a MOTChallenge sequence")
    parser.add_argument("tiles", type=Path, help="one whose frames are tiled into a single scene")
    parser.add_argument("--precisions", nargs="+", default=["auto"])
    args = parser.parse_args()
    crowd, tiles = (
        find_format("mot").read(path, "test", Problems(), test_fraction=1).scenes
        for path in (args.crowd, args.tiles)
    )
    compare(args.crowd.name, [labelled(scene) for scene in crowd], args)
    case = tiled(tiles)
    compare("tiled", [case], args, case[0].shape[1::-1])


if __name__ == "__main__":
    main()
