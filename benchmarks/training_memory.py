"""Measure the peak memory of one training step, with and without activation checkpointing."""

import argparse
from pathlib import Path

import torch
from mmdet.registry import DATASETS
from mmengine.dataset import pseudo_collate
from mmengine.registry import init_default_scope
from mmengine.runner import set_random_seed

from benchmarks.measure import in_new_process, machine, peak_gb, timed
from seas_mm.backends.swapping import use_twins
from seas_mm.checkpoints.checkpoint import Checkpoint, build_model
from seas_mm.configs import load_config
from seas_mm.engine import SafeAmpOptimWrapper


def measure(args: argparse.Namespace, with_cp: bool) -> str:
    init_default_scope("mmdet")
    set_random_seed(0)
    config = load_config("seas_convnext_12gb_prw.py", {"model.with_cp": with_cp}, args.data_root)
    dataset = DATASETS.build(config.train_dataloader.dataset)
    model = build_model(config.model)
    model.load_state_dict(Checkpoint.read(args.checkpoint).weights, strict=False)
    on_gpu = torch.cuda.is_available()
    use_twins(model.to("cuda" if on_gpu else "cpu"), training=True)
    adam = torch.optim.Adam(model.parameters(), 0, fused=True)
    for parameter in model.parameters():
        parameter.grad = torch.zeros_like(parameter) if parameter.requires_grad else None
    adam.step()  # as after any earlier step, its state and the gradients are in memory
    optimiser = SafeAmpOptimWrapper(adam, "float16" if on_gpu else "float32")
    batch = pseudo_collate([dataset[number] for number in range(args.batch_size)])

    def peak() -> float:
        return torch.cuda.max_memory_allocated() / 1e9 if on_gpu else peak_gb()

    before = peak()
    seconds, _ = timed(lambda: model.train_step(batch, optimiser))
    return (
        f"with_cp={with_cp}: {before:.1f} GB before the step, peak {peak():.1f} GB, {seconds:.0f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "checkpoint", type=Path, help="of ConvNeXt-B, such as benchmarks.speed fits"
    )
    parser.add_argument("--data-root", type=Path, required=True, help="PRW, or a part of it")
    parser.add_argument("--batch-size", type=int, default=1)
    args = parser.parse_args()
    print(machine())
    for with_cp in (False, True):
        print(in_new_process(measure, args, with_cp), flush=True)


if __name__ == "__main__":
    main()
