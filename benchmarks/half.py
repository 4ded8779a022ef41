"""Train or test on a CPU as a GPU would: plain layers, float16 autocast, a loss scaler, batches.

python -m benchmarks.half --data-root PRW --checkpoint SMALL.pth
python -m benchmarks.half --data-root PRW --train WORK_DIR
"""

import argparse
import os
import tempfile
from pathlib import Path
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from seas_mm.backends.swapping import SWITCH
from seas_mm.configs import build_runner, load_config

CONFIG = "seas_convnext-atto_prw.py"
_PRODUCTS = {"mm", "addmm", "bmm", "convolution", "convolution_backward"}


class WideSums(TorchDispatchMode):
    """Sum the products of float16 numbers in float32 and round the result, as tensor cores do.

    Most CPUs have no float16 arithmetic, and torch's stand-in for it would take days.
    """

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if op.overloadpacket.__name__ not in _PRODUCTS or args[0].dtype != torch.float16:
            return op(*args, **kwargs or {})
        result = op(*tree_map_only(torch.Tensor, torch.Tensor.float, args), **kwargs or {})
        return tree_map_only(torch.Tensor, torch.Tensor.half, result)


def train(data_root: str, work_dir: Path) -> Path:
    options = {"work_dir": str(work_dir), "optim_wrapper.emulate": True, "resume": True}
    no_validation = dict.fromkeys(["val_cfg", "val_dataloader", "val_evaluator"])
    runner = build_runner(load_config(CONFIG, options | no_validation, data_root))
    with WideSums():
        runner.train()
    print(f"The loss scale ended at {runner.optim_wrapper.loss_scaler.get_scale():g}.")
    return work_dir / f"epoch_{runner.max_epochs}.pth"


def test(data_root: str, checkpoint: Path, dtype: torch.dtype) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, WideSums():
        options = {
            "work_dir": folder,
            "load_from": str(checkpoint),
            "log_level": "ERROR",
            "test_dataloader.batch_size": 8,
        }
        runner = build_runner(load_config(CONFIG, options, data_root))
        runner.model.inference_dtype = dtype
        return runner.test()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-root", required=True)
    model = parser.add_mutually_exclusive_group(required=True)
    model.add_argument("--checkpoint", type=Path)
    model.add_argument("--train", type=Path, metavar="WORK_DIR")
    parser.add_argument("--dtypes", nargs="+", default=["float32", "float16"])
    args = parser.parse_args()
    os.environ[SWITCH] = "1"
    checkpoint = args.checkpoint or train(args.data_root, args.train)
    for name in args.dtypes:
        figures = test(args.data_root, checkpoint, getattr(torch, name))
        print(name, {key: round(value, 4) for key, value in figures.items()}, flush=True)


if __name__ == "__main__":
    main()
