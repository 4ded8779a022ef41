"""Train the small recipe's heads on a frozen ConvNeXt-B, to check precisions at full width."""

import argparse
from pathlib import Path

from mmengine.runner import set_random_seed

from benchmarks.speed import SMALL
from seas_mm.checkpoints.checkpoint import Checkpoint, build_model, describe
from seas_mm.checkpoints.files import write_tensors
from seas_mm.configs import build_runner, load_config

_RATES = {"conv5": 0.15, "rpn_conv": 0.01, "rpn_cls": 0.3, "rpn_reg": 0.1}
_OPTIONS = {
    "model.pretrained": "timm/convnext_base.fb_in22k_ft_in1k",
    "model.backbone": dict(arch="base", frozen_stages=3),
    "model.rpn_head.anchor_generator": dict(scales=[2, 4, 8, 16, 32], ratios=[0.5, 1.0, 2.0]),
    "model.detection_head.nms_iou": 0.4,
    "train_dataloader.batch_size": 4,
    "train_cfg.max_epochs": 2,
    "optim_wrapper.paramwise_cfg.custom_keys": {k: dict(lr_mult=v) for k, v in _RATES.items()},
    "param_scheduler.0.end": 20,
    "val_cfg": None,
    "val_dataloader": None,
    "val_evaluator": None,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fitted", type=Path, help="the ConvNeXt-B that benchmarks.speed fitted")
    parser.add_argument("--data-root", type=Path, required=True)
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/wide"))
    args = parser.parse_args()
    start = args.work_dir / "start.pth"
    paths = {"work_dir": str(args.work_dir), "load_from": str(start)}
    config = load_config(SMALL, _OPTIONS | paths, args.data_root)
    set_random_seed(0)
    model = build_model(config.model)
    model.init_weights()
    # Two epochs are too few to learn an RPN on the raw scene map.
    fitted = Checkpoint.read(args.fitted).weights
    kept = ("rpn_head.", "detection_head.classifier.")
    weights = model.state_dict() | {k: v for k, v in fitted.items() if k.startswith(kept)}
    write_tensors({"seas_mm": describe(config), "state_dict": weights}, start)
    build_runner(config).train()


if __name__ == "__main__":
    main()
