"""Measure the share of the CPU's float32 matrix rate that ConvNeXt-B's backbone reaches."""

import argparse
from functools import partial
from itertools import cycle
from statistics import harmonic_mean
from typing import Any

import torch

from benchmarks.measure import machine, timed
from benchmarks.stages import gmac, matrix_gauges
from seas_mm.backends.swapping import use_twins
from seas_mm.models import SceneConvNeXt

_PADDED_1080P = 1, 864, 1504, 3


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=8)
    args = parser.parse_args()
    print(f"{machine()}; torch {torch.__version__}, {torch.get_num_threads()} thread(s)")
    backbone, images = SceneConvNeXt("base").eval(), torch.randn(_PADDED_1080P).permute(0, 3, 1, 2)
    corner = images[..., :32, :32]
    work = gmac(partial(backbone, corner)) * images.numel() / corner.numel()
    use_twins(backbone, training=False)
    backbone(images)
    stages: Any = backbone.stages
    layers = [backbone.stem, *stages[0].blocks]
    for stage in stages[1:3]:
        layers += [stage.downsample, *stage.blocks]
    gauges = matrix_gauges(images.device, images.dtype)
    rates: dict[str, list[float]] = {library: [] for library in gauges}
    seconds, libraries = 0.0, cycle(gauges)
    for _ in range(args.turns):
        x = images
        # A shared machine's speed drifts within seconds, so the libraries run between the layers.
        for layer, library in zip(layers, libraries, strict=False):
            own, x = timed(partial(layer, x))
            seconds += own / args.turns
            gauges[library]()  # wakes this library's threads, and lets the last one's rest
            rates[library].append(gauges[library]())
    for library, own_rates in rates.items():
        print(f"  {library:<22}{harmonic_mean(own_rates):4.0f} GMAC/s, best {max(own_rates):.0f}")
    mean, best = max(map(harmonic_mean, rates.values())), max(map(max, rates.values()))
    print(
        f"backbone: {work:.0f} GMAC in {seconds:.2f} s, {work / seconds / mean:.0%} of the fastest "
        f"library's rate, and {work / seconds / best:.0%} of the best single product"
    )


if __name__ == "__main__":
    main()
