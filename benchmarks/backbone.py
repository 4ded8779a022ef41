"""Measure the share of the CPU's float32 matrix rate that ConvNeXt-B's backbone reaches."""

import argparse
from collections import defaultdict
from functools import partial

import numpy as np
import torch

from benchmarks.measure import machine, timed
from benchmarks.stages import gmac, matrix_rates
from seas_mm.backends.swapping import use_twins
from seas_mm.models import SceneConvNeXt

_PADDED_1080P = 1, 3, 864, 1504


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=8)
    args = parser.parse_args()
    print(f"{machine()}; torch {torch.__version__}, {torch.get_num_threads()} thread(s)")
    backbone, images = SceneConvNeXt("base").eval(), torch.randn(_PADDED_1080P)
    corner = images[..., :32, :32]
    work = gmac(partial(backbone, corner)) * images.numel() / corner.numel()
    use_twins(backbone, training=False)
    backbone(images)
    rates = defaultdict(list)
    for _ in range(args.turns):  # in turns, as a shared machine's speed drifts
        for library, own in matrix_rates(images.device, images.dtype, 4).items():
            rates[library] += own
        rates["backbone"].append(work / timed(partial(backbone, images))[0])
    figures = {name: np.array([np.median(own), max(own)]) for name, own in rates.items()}
    fastest = np.max([own for name, own in figures.items() if name != "backbone"], axis=0)
    print(f"{work:.0f} GMAC in {work / figures['backbone'][0]:.2f} s")
    for name, own in figures.items():
        median, best = map("{:4.0f} GMAC/s {:4.0%}".format, own, own / fastest)
        print(f"  {name:<22}median {median}    best {best}")


if __name__ == "__main__":
    main()
