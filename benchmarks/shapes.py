"""Count the labelled people found in frames made of several, against those found one by one."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.tuning import Frames, pets
from seas_mm.boxes import iou
from seas_mm.datasets.formats import find_format
from seas_mm.datasets.problems import Problems
from seas_mm.images import read_image
from seas_mm.inference.embedder import Embedder, NamedModel, load_embedder

LAYOUTS = (2, 1), (3, 1), (1, 3), (2, 2), (4, 4)
FRAMES = 48


def count_found(model: Embedder, frames: Frames, columns: int, rows: int) -> int:
    height, width = frames[0][0].shape[:2]
    corners = [np.array([x * width, y * height] * 2) for y, x in np.ndindex(rows, columns)]
    count = 0
    for start in range(0, len(frames), len(corners)):
        pictures, scenes = zip(*frames[start : start + len(corners)], strict=True)
        lines = [np.hstack(pictures[n : n + columns]) for n in range(0, len(corners), columns)]
        (found,) = model.detect([model.prepare(np.vstack(lines), "")])
        for scene, corner in zip(scenes, corners, strict=True):
            overlaps = iou((scene.boxes[~scene.ignored] + corner)[:, None], found.boxes)
            count += int((overlaps.max(1, initial=0) >= 0.5).sum())
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pets", type=Path, help="a folder with vtest.avi and gt.txt")
    parser.add_argument("--mot", type=Path, nargs="*", default=[], help="sequences of 48 frames")
    args = parser.parse_args()
    sets = {"PETS": pets(args.pets)} if args.pets else {}
    for root in args.mot:
        scenes = find_format("mot").read(root, "test", Problems(), test_fraction=1).scenes
        sets[root.name] = [(read_image(scene.path), scene) for scene in scenes[:FRAMES]]
    model = load_embedder(NamedModel("openvino"))
    for name, frames in sets.items():
        alone = count_found(model, frames[:FRAMES], 1, 1)
        shares = (
            f"{columns}x{rows} {count_found(model, frames[:FRAMES], columns, rows) / alone:.0%}"
            for columns, rows in LAYOUTS
        )
        print(f"{name}: {alone} one by one; {', '.join(shares)}", flush=True)


if __name__ == "__main__":
    main()
