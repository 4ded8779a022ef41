"""Time models on the same frames, taking turns. Ratios are to the first model."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measure import machine, timed
from seas_mm.images import read_image
from seas_mm.inference.embedder import NamedModel, load_embedder
from seas_mm.inference.inferencer import PersonSearchInferencer
from seas_mm.limits import MODELS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", help="checkpoints, openvino or detr")
    parser.add_argument("--frames", type=Path, nargs="+", required=True, help="folders of JPEGs")
    parser.add_argument("--count", type=int, default=20, help="how many of each folder")
    parser.add_argument("--precision", default="auto")
    args = parser.parse_args()
    print(machine())
    models = [
        PersonSearchInferencer(
            load_embedder(NamedModel(name) if name in MODELS else name, None, args.precision)
        )
        for name in args.models
    ]
    for folder in args.frames:
        paths = sorted(folder.glob("*.jpg"))
        frames = list(map(read_image, paths[:: max(len(paths) // args.count, 1)][: args.count]))
        for model in models:
            model(frames[:2])
        times = np.array([[timed(partial(model, x))[0] for model in models] for x in frames])
        for name, own in zip(args.models, times.T, strict=True):
            ratio = np.median(own / times[:, 0])
            print(f"{folder}, {name}: {np.median(own):.3f} s a frame, {ratio:.2f}x", flush=True)


if __name__ == "__main__":
    main()
