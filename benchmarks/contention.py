"""Time the small model on an idle machine and beside one busy process, for each way to wait."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch

from benchmarks import jobs
from benchmarks.measure import machine, new_process
from benchmarks.speed import SMALL

_WAYS = {
    "spinning": {"GOMP_SPINCOUNT": "300000", "KMP_BLOCKTIME": "200"},  # the libraries' defaults
    "passive": {"OMP_WAIT_POLICY": "PASSIVE"},
    "ours": {},
}
_PAUSE = 1.1  # seconds, or a side would take the turn before its own for a busy neighbour


def compare(kind: type, side: str, setting: jobs.Setting, turns: int) -> None:
    """Print each way's seconds, and their ratio to those of spinning on the idle machine."""
    with ExitStack() as stack:
        processes, starts = [stack.enter_context(new_process()) for _ in _WAYS], []
        for process, variables in zip(processes, _WAYS.values(), strict=True):
            for name in set().union(*_WAYS.values()):
                os.environ.pop(name, None)
            os.environ.update(variables)
            starts.append(process.submit(jobs.start, kind, side, setting))
        for start in starts:
            start.result()
        idle = _take_turns(processes, turns)
        neighbour = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"]))
        stack.callback(neighbour.kill)
        busy = _take_turns(processes, -(-turns // 4))
    for way, *cases in zip(_WAYS, idle, busy, strict=True):
        figures = (
            f"{name} {np.median(own):6.3f} s {np.median(own / idle[0, : len(own)]):5.2f}x"
            for name, own in zip(("idle", "busy"), cases, strict=True)
        )
        print(f"  {way:<10}" + "   ".join(figures), flush=True)


def _take_turns(processes: Sequence[Executor], turns: int) -> np.ndarray:
    seconds = np.zeros((len(processes), turns))
    for turn, number in np.ndindex(turns, len(processes)):
        time.sleep(_PAUSE)
        seconds[number, turn] = processes[number].submit(jobs.take_turn, turn).result()[0]
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("checkpoint", type=Path, help=f"of {SMALL}")
    add("--data-root", type=Path, help="PRW, or a part of it, to time training")
    add("--frames", type=Path, help="a folder of .jpg frames, to time inference")
    add("--turns", type=int, default=12, help="when idle; a quarter as many when busy")
    args = parser.parse_args()
    print(f"{machine()}; torch {torch.__version__}")
    cases = (jobs.Training, "ours", args.data_root), (jobs.Inference, "fp32", args.frames)
    for kind, side, data in cases:
        if data:
            print(f"{kind.__name__}:", flush=True)
            setting = jobs.Setting("cpu", None, SMALL, args.checkpoint, data, (1024, 576))
            compare(kind, side, setting, args.turns)


if __name__ == "__main__":
    main()
