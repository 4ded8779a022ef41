"""Compare inference and training with the SEAS authors' program, or with our plain model."""

import argparse
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch

from benchmarks import jobs
from benchmarks.agreement import disagreement
from benchmarks.fit_detector import fit_detector
from benchmarks.measure import in_new_process, machine, new_process
from seas_mm.backends.int8 import has_int8
from seas_mm.compat.cpu import has_bfloat16

LARGE, SMALL = "seas_convnext-in22k_prw.py", "seas_convnext-atto_prw.py"


def compare(kind: type, sides: list[str], setting: jobs.Setting, turns: int) -> None:
    """Let the sides take turns on the same inputs; a ratio is the median over those turns."""
    with ExitStack() as stack:
        processes = [stack.enter_context(new_process()) for _ in sides]
        for process, side in zip(processes, sides, strict=True):
            process.submit(jobs.start, kind, side, setting).result()
        if kind is jobs.Inference:
            _check_agreement([processes[0], processes[sides.index("fp32")]], setting.device)
        results = [
            [p.submit(jobs.take_turn, turn).result() for p in processes] for turn in range(turns)
        ]
        seconds, outcomes = np.array(results).T
        for process, side, own, outcome in zip(processes, sides, seconds, outcomes, strict=True):
            ratios = seconds[0] / own
            print(
                f"  {side:<9}{np.median(own):7.3f} s  {np.median(ratios):.2f}x "
                f"({ratios.min():.2f} to {ratios.max():.2f})  "
                f"peak {process.submit(jobs.peak).result():.2f} GB  "
                f"{'people' if kind is jobs.Inference else 'loss'} {outcome.mean():.1f}",
                flush=True,
            )
            if side != sides[0]:
                print(process.submit(jobs.stages).result(), flush=True)


def _check_agreement(exact_sides: Sequence[Executor], device: str) -> None:
    baseline, ours = (side.submit(jobs.find_in_resized_frame).result() for side in exact_sides)
    if not (fault := disagreement(baseline, ours)):
        print(f"  given the same pixels, both exact sides find the same {len(ours.boxes)} people")
    elif device == "cpu":
        raise SystemExit(f"The sides do different work, so they are not timed: {fault}.")
    else:  # a GPU's convolutions round to 10 bits by default, which can tip a threshold
        print(f"  the exact sides differ: {fault}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data-root", type=Path, required=True, help="PRW, or a part of it")
    add("--frames", type=Path, required=True, help="a folder of 1920x1080 .jpg frames")
    add("--peer", type=Path, help="a checkout of github.com/whbdmu/SEAS")
    add("--small", type=Path, help=f"a checkpoint of {SMALL} (default: a brief fit)")
    add("--only", choices=["inference", "training"])
    add("--turns", type=int, default=8, help="of inference; training takes three times as many")
    add("--batch-size", type=int, help="of training, if both sides do not fit the GPU together")
    add("--work-dir", type=Path, default=Path("work_dirs/speed"), help="keeps the fitted models")
    args = parser.parse_args()
    on_gpu = torch.cuda.is_available()
    device, baseline = "cuda" if on_gpu else "cpu", jobs.PEER if args.peer else jobs.PLAIN
    cpu = f"{machine()}, {'with' if has_bfloat16() else 'without'} bfloat16"
    print(f"{torch.cuda.get_device_name() if on_gpu else cpu}; torch {torch.__version__}")

    def fitted(config: str) -> Path:
        if not (path := (args.work_dir / config).with_suffix(".pth")).exists():
            in_new_process(fit_detector, config, args.data_root, path, device)
        return path

    if args.only != "training":
        setting = jobs.Setting(device, args.peer, LARGE, fitted(LARGE), args.frames)
        print(f"Inference, {LARGE}:")
        int8 = ["int8"] if has_int8() and not on_gpu else []
        compare(jobs.Inference, [baseline, "fp32", "auto", *int8], setting, args.turns)
    if args.only != "inference":
        config = LARGE if on_gpu else SMALL
        checkpoint = args.small if args.small and not on_gpu else fitted(config)
        print(f"Training step, {config}:")
        setting = jobs.Setting(device, args.peer, config, checkpoint, args.data_root)
        setting.batch_size = args.batch_size
        compare(jobs.Training, [baseline, "ours"], setting, 3 * args.turns)


if __name__ == "__main__":
    main()
