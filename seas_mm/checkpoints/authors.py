"""Import checkpoints of the SEAS authors' program."""

from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from torch import Tensor

from seas_mm.checkpoints.checkpoint import MEMORY, build_model, describe, without_memory
from seas_mm.checkpoints.files import read_tensors, write_tensors
from seas_mm.checkpoints.fit import check_fit
from seas_mm.errors import InputError
from seas_mm.models.backbones.renaming import rename

# Where each copy of the pretrained network stands: (their prefix, our prefix, what it replaces).
_NETWORKS = [
    ("backbone.", "backbone.", ""),
    ("detection_roi_heads.box_head.", "detection_head.conv5.", "stages.3."),
    ("reid_roi_heads.enhancer.", "reid_head.conv5.", "stages.3."),
]
_HEADS = [
    (r"^rpn\.head\.conv\.(0\.0\.)?", "rpn_head.rpn_conv."),
    (r"^rpn\.head\.cls_logits\.", "rpn_head.rpn_cls."),
    (r"^rpn\.head\.bbox_pred\.", "rpn_head.rpn_reg."),
    (r"^detection_roi_heads\.box_predictor\.", "detection_head."),
    (r"\.regressor\.fc\.", ".regressor.0."),
    (r"\.regressor\.bn\.", ".regressor.1."),
    (r"^reid_roi_heads\.", "reid_head."),
    (r"\.embedder\.encoders\.", ".neck.embeddings."),
    (r"\.strip_projectors\.", "."),
    (r"\.cbam\.(channel|spatial)_attention\.body\.", r".\1_gate."),
    *[(rf"\.extractor\.body\.layer{i + 1}\.", f".head.extractor.{i}.") for i in range(3)],
    (r"\.denoiser\.embedder\.pos_row", ".head.row_code"),
    (r"\.denoiser\.embedder\.pos_col", ".head.column_code"),
    (r"\.denoiser\.norm\.", ".head.token_norm."),
    (r"\.denoiser\.decoder\.", ".head."),
    (r"\.cross_attn\.qry_proj\.", ".attention.query."),
    (r"\.cross_attn\.val_proj\.", ".attention.value."),
    (r"\.cross_attn\.(key|out)_proj\.", r".attention.\1."),
    (r"\.fc1\.", ".0."),
    (r"\.fc2\.", ".2."),
    (r"\.bnr_loss\.mapping\.", ".loss_bnr.norm."),
    (r"\.reid_loss\.lut$", ".memory.table"),
    (r"\.reid_loss\.cq$", ".memory.queue"),
]


def convert(source: str | Path, target: str | Path, config: Config) -> None:
    """Write the authors' checkpoint ``source`` as ours, for the model of ``config``."""
    theirs = read_tensors(source).get("model")
    if not isinstance(theirs, dict):
        raise InputError(f"{source}: not a checkpoint of the authors' program: it has no 'model'")
    model = build_model(config.model)
    weights = translate(theirs, model.backbone)
    check_fit(without_memory(weights), without_memory(model.state_dict()), source)
    write_tensors({"seas_mm": describe(config), "state_dict": weights}, target)


def translate(theirs: dict[str, Tensor], backbone: Any) -> dict[str, Tensor]:
    """Return their weights under our names."""
    ours = {MEMORY + "position": torch.tensor(0)}
    for key, value in theirs.items():
        if key.endswith("drop_path.keep_prob"):
            continue
        for prefix, our_prefix, stage in _NETWORKS:
            if key.startswith(prefix):
                native = {key.removeprefix(prefix).removeprefix("body."): value}
                for name, weight in backbone.translate(native).items():
                    ours[our_prefix + name.removeprefix(stage)] = weight
                break
        else:
            name = rename(key, _HEADS)
            # Their background class is the first, and MMDetection's the last.
            ours[name] = value.flip(0) if name.startswith("detection_head.classifier.") else value
    if "reid_head.loss_bnr.norm.mean" in ours:
        ours["reid_head.loss_bnr.norm.started"] = torch.tensor(True)
    return ours
