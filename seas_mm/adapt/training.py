"""Train on a work folder's labels with the normal runner, and show how far it is."""

from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.hooks import Hook
from mmengine.runner import Runner
from tqdm import tqdm

from seas_mm.adapt.folder import WorkFolder
from seas_mm.atomic import replacing
from seas_mm.checkpoints.checkpoint import Checkpoint
from seas_mm.checkpoints.pretrained import read_pretrained
from seas_mm.configs import LOADERS, build_runner, load_config
from seas_mm.datasets.mixes import leaf_configs
from seas_mm.engine.resuming import latest_checkpoint
from seas_mm.errors import InputError

SMALL, LARGE = "seas_convnext-atto-stripes_prw.py", "seas_convnext-stripes_prw.py"


def has_gpu() -> bool:
    return torch.cuda.is_available()


def student(name: str | Path, epochs: int | None) -> Config:
    """Return the config of a model that can be trained on one set of labels."""
    config = load_config(name)
    datasets = leaf_configs((config.get("train_dataloader") or {}).get("dataset"))
    if len(datasets) != 1 or not (config.get("train_cfg") or {}).get("max_epochs"):
        raise InputError(
            f"{name}: seas adapt needs a config that trains on one dataset, by epochs; "
            "a two-step config goes in --teacher"
        )
    config.train_cfg.max_epochs = epochs or config.train_cfg.max_epochs
    return config


def fetch_first_weights(config: Config) -> None:
    """Have a download fail now, and not after the labelling."""
    if isinstance(source := config.model.get("pretrained"), str):
        read_pretrained(source)


def write_config(config: Config, folder: WorkFolder, zoom: float) -> None:
    """Point a config to the labels. ``zoom`` is by how much the teacher enlarged the frames."""
    for loader in LOADERS:
        for dataset in leaf_configs((config.get(loader) or {}).get("dataset")):
            dataset.update(format="coco", data_root=str(folder.path), options={"test_fraction": 0})
            dataset.pipeline = [_zoomed(step, zoom) for step in dataset.pipeline]
    config.val_dataloader = config.val_evaluator = config.val_cfg = None
    with replacing(folder.config) as scratch:
        scratch.write_text(config.pretty_text, "utf-8")


def _zoomed(step: Any, zoom: float) -> Any:
    if not step["type"].endswith("Resize") or zoom == 1:
        return step
    return {**step, "scale": tuple(round(side * zoom) for side in step["scale"])}


def train(folder: WorkFolder, progress: bool) -> Checkpoint:
    config = load_config(folder.config, data_root=folder.path)
    config.update(work_dir=str(folder.training), launcher="none", log_level="ERROR")
    # A visualiser outlives its run, and a later one of the same name would write to this folder.
    config.visualizer = {"type": "PersonVisualizer", "name": "seas adapt"}
    config.merge_from_dict({"default_hooks.checkpoint": {"interval": 1, "max_keep_ckpts": 1}})
    if last := latest_checkpoint(folder.training):
        config.update(resume=True, load_from=last)
    runner = build_runner(config)
    runner.register_hook(bar := _Progress(progress))
    try:
        runner.train()
    finally:
        bar.close()
    return Checkpoint.read(str(latest_checkpoint(folder.training)))


class _Progress(Hook):
    def __init__(self, is_shown: bool) -> None:
        self._is_shown = is_shown
        self._bar: tqdm | None = None

    def before_train(self, runner: Runner) -> None:
        label, hidden = "Step 2 of 2, training", not self._is_shown
        options = {"initial": runner.iter, "unit": "step", "smoothing": 0.02, "disable": hidden}
        self._bar = tqdm(desc=label, total=runner.max_iters, **options)

    def after_train_iter(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        if self._bar is not None:
            self._bar.update()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
