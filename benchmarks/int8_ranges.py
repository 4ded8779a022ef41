"""Print the ranges of ``seas_mm/openvino_models/int8.py``, from drawings that show nobody."""

import cv2
import numpy as np

from seas_mm.compat.telemetry import import_openvino
from seas_mm.openvino_models import zoo
from seas_mm.openvino_models.int8 import convolutions_of

HEADROOM = 1.25
HEADS = [40, 41, *range(54, 60)]  # they answer to people, so drawings understate their range


def fallen_leaves(seed: int, side: int = 512) -> np.ndarray:
    """Return overlapping blobs of all sizes, whose edges are spread much as a photo's are."""
    random, picture = np.random.default_rng(seed), np.zeros((side, side, 3), np.uint8)
    for radius in 2 / np.sqrt(np.sort(random.uniform(1e-4, 1, side * side // 60))):
        axes = (radius * random.uniform((0.4, 1), (1, 2))).astype(int).tolist()
        colour = (random.uniform(0, 255) + random.normal(0, 40, 3)).clip(0, 255).tolist()
        middle = random.integers(side, size=2).tolist()
        cv2.ellipse(picture, middle, axes, random.normal(0, 30), 0, 360, colour, -1)
    return picture


def main() -> None:
    openvino, model = import_openvino(), zoo.fetch(zoo.DETECTOR)[0].model()
    sources = [convolution.input_value(0) for convolution in convolutions_of(model)]
    probe = openvino.Model(sources, model.get_parameters())
    run = openvino.compile_model(probe, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    pictures = (fallen_leaves(seed).transpose(2, 0, 1)[None].astype("f") for seed in range(8))
    outputs = ([result[n] for n in range(len(sources))] for result in map(run, pictures))
    lows, highs = np.array([[(x.min(), np.abs(x).max()) for x in own] for own in outputs]).T
    ranges = np.where(lows.min(1) < 0, -1, 1) * highs.mean(1)
    ranges[1:] *= HEADROOM  # the first input is the picture, whose range is known
    ranges[HEADS] = 0
    print(*(f"{reach:.3g}" for reach in ranges))


if __name__ == "__main__":
    main()
