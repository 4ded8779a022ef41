"""Count the calls that would make the CPU wait for a GPU, in a step of the small model.

python -m benchmarks.waits SMALL.pth --data-root PRW
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from mmengine.hooks import Hook
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from seas_mm.backends.swapping import SWITCH
from seas_mm.configs import build_runner, load_config

# Their result is a Python value, or has a length that depends on the data.
_WAITING = {
    *("_local_scalar_dense", "equal", "nonzero", "masked_select", "nms", "bincount", "isin"),
    *("_unique", "_unique2", "unique_dim", "unique_consecutive", "repeat_interleave"),
}
_INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}


class _Operators(TorchDispatchMode):
    def __init__(self, waits: Counter[str]) -> None:
        super().__init__()
        self.waits = waits

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = op.overloadpacket.__name__
        by_mask = name in _INDEXING and any(
            x is not None and x.dtype == torch.bool for x in args[1]
        )
        if by_mask or name in _WAITING:
            self.waits[name] += 1
        return op(*args, **kwargs or {})


class _Downloads(TorchFunctionMode):
    """On a CPU these reach no operator."""

    def __init__(self, waits: Counter[str]) -> None:
        super().__init__()
        self.waits = waits

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        # MMEngine's stack_batch reads a table of sizes, which never lies on a GPU.
        if name in ("tolist", "cpu", "numpy") and sys._getframe(1).f_code.co_name != "stack_batch":
            self.waits[name] += 1
        return func(*args, **kwargs or {})


@contextmanager
def counting_waits() -> Iterator[Counter[str]]:
    waits: Counter[str] = Counter()
    with _Downloads(waits), _Operators(waits):
        yield waits


def count_training_steps(runner: Any) -> list[Counter[str]]:
    """Train, and count each step from its first hook to its last: log, optimiser and memory too."""
    steps, counting = [], ExitStack()

    class First(Hook):
        def before_train_iter(self, *args: Any, **kwargs: Any) -> None:
            steps.append(counting.enter_context(counting_waits()))

    class Last(Hook):
        def after_train_iter(self, *args: Any, **kwargs: Any) -> None:
            counting.close()

    runner.register_hook(First(), "HIGHEST")
    runner.register_hook(Last(), "LOWEST")
    with counting:
        runner.train()
    return steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint")
    parser.add_argument("--data-root", required=True)
    parser.add_argument("--batch-sizes", nargs="+", type=int, default=[1, 8, 16])
    args = parser.parse_args()
    os.environ[SWITCH] = "1"
    for size in args.batch_sizes:
        with tempfile.TemporaryDirectory() as folder:
            options = {
                "work_dir": folder,
                "load_from": args.checkpoint,
                "log_level": "ERROR",
                "train_cfg.max_epochs": 1,
                "train_dataloader.batch_size": size,
                "train_dataloader.dataset.indices": size,
                "test_dataloader.batch_size": size,
                **dict.fromkeys(["val_cfg", "val_dataloader", "val_evaluator"]),
            }
            runner = build_runner(load_config("seas_convnext-atto_prw.py", options, args.data_root))
            (step,) = count_training_steps(runner)
            images = next(iter(runner.test_dataloader))
        with torch.no_grad(), counting_waits() as inference:
            runner.model.eval().test_step(images)
        for job, waits in (("training", step), ("inference", inference)):
            print(f"{size} images, {job}: {waits.total()} waits, {dict(waits)}")


if __name__ == "__main__":
    main()
