"""Trade exactness for speed, within measured bounds (docs/performance.md)."""

from typing import Any

import torch

from seas_mm.compat.cpu import has_bfloat16
from seas_mm.errors import InputError

MIN_PROPOSAL_SCORE = 0.02
_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def accelerate(model: Any, precision: str | None) -> None:
    """Set a loaded model, on its final device, to ``auto`` (None), ``fp32``, ``bf16`` or ``fp16``.

    All but ``fp32`` also skip proposals that the RPN scores low.
    """
    device = next(model.parameters()).device.type
    if precision not in (None, "auto", *_DTYPES):
        raise InputError(f"precision is {precision!r}; choose auto, {', '.join(_DTYPES)}")
    if precision == "fp16" and device != "cuda":
        raise InputError("precision fp16 needs a CUDA GPU; choose auto, bf16 or fp32")
    if precision == "fp32":
        return
    if precision in (None, "auto"):
        on_cpu = "bf16" if device == "cpu" and has_bfloat16() else "fp32"
        precision = "fp16" if device == "cuda" else on_cpu
    model.inference_dtype = _DTYPES[str(precision)]
    nms = model.test_cfg.rpn.nms
    nms.score_threshold = max(nms.get("score_threshold", 0), MIN_PROPOSAL_SCORE)
