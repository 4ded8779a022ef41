"""Measure what each CPU twin gains end to end: the time without it, over the time with all."""

import argparse
import os
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from benchmarks import jobs
from benchmarks.measure import in_new_process, machine
from benchmarks.speed import LARGE, SMALL
from seas_mm.backends.cpu import TWINS
from seas_mm.backends.swapping import SWITCH

_NOT_FOR_SPEED = ("narrow_float32",)


def compare(kind: type, side: str, setting: jobs.Setting, turns: int, threads: int) -> None:
    """Let the sides take turns in one process. CPU time is little moved by the machine's load."""
    torch.set_num_threads(threads)
    routes = [
        twin.route
        for twin in TWINS
        if twin.route not in _NOT_FOR_SPEED
        and (kind is jobs.Training or not twin.only_for_training)
    ]
    switches = {"all twins": "0", "plain": "1"} | {f"without {route}": route for route in routes}
    sides = []
    for switch in switches.values():
        os.environ[SWITCH] = switch
        sides.append(kind(side, setting))
    seconds = np.array([_take_turns(sides, turn) for turn in range(turns + 1)])[1:].T
    for name, own in zip(switches, seconds, strict=True):
        low, middle, high = np.percentile(own / seconds[0], [25, 50, 75])
        print(
            f"  {name:<20}{np.median(own):7.3f} s  {middle:.2f}x (quartiles {low:.2f}, {high:.2f})"
        )


def _take_turns(sides: Sequence[jobs.Inference | jobs.Training], turn: int) -> np.ndarray:
    seconds = np.zeros(len(sides))
    for number in np.random.default_rng(turn).permutation(len(sides)):
        work = sides[number].work(turn)
        start = time.process_time()
        work()
        seconds[number] = time.process_time() - start
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--small", type=Path, help=f"a checkpoint of {SMALL}")
    add("--large", type=Path, help="a checkpoint of ConvNeXt-B, such as benchmarks.speed fits")
    add("--data-root", type=Path, help="PRW, or a part of it, to time training")
    add("--frames", type=Path, help="a folder of 1920x1080 .jpg frames, to time inference")
    add("--turns", type=int, default=40, help="the large model takes a tenth as many")
    add("--threads", type=int, default=1)
    args = parser.parse_args()
    print(f"{machine()}; torch {torch.__version__}; CPU seconds on {args.threads} thread(s)")
    cases = [
        (jobs.Training, "ours", SMALL, args.small, args.data_root, (1024, 576), args.turns),
        (jobs.Inference, "auto", SMALL, args.small, args.frames, (1024, 576), args.turns),
        (jobs.Inference, "auto", LARGE, args.large, args.frames, (1500, 900), -(-args.turns // 10)),
    ]
    for kind, side, config, checkpoint, data, scale, turns in cases:
        if checkpoint and data:
            print(f"{kind.__name__}, {config}:", flush=True)
            setting = jobs.Setting("cpu", None, config, checkpoint, data, scale)
            in_new_process(compare, kind, side, setting, turns, args.threads)


if __name__ == "__main__":
    main()
