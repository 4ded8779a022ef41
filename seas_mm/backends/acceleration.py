"""Trade exactness for speed, within measured bounds (docs/performance.md)."""

from itertools import chain
from typing import Any

import torch

from seas_mm.backends.cpu.convnext_block import FusedBlock, blocks_of
from seas_mm.backends.int8 import Int8Block, has_int8
from seas_mm.backends.swapping import SWITCH, use_twins
from seas_mm.compat.cpu import has_bfloat16
from seas_mm.errors import InputError
from seas_mm.limits import check_two_step_precision
from seas_mm.models import OpenVINODetector, TwoStep

MIN_PROPOSAL_SCORE = 0.02
MIN_INT8_WIDTH = 320  # narrower blocks gain little and lose most
_DTYPES = {
    "fp32": torch.float32,
    "bf16": torch.bfloat16,
    "fp16": torch.float16,
    "int8": torch.float32,  # of all that is not quantised
}


def accelerate(model: Any, precision: str | None) -> None:
    """Set a loaded model, on its final device, to ``auto`` (None) or a named number format.

    On a CPU its layers become their twins. All but ``fp32`` also skip proposals that the RPN
    scores low.
    """
    device = next(chain(model.parameters(), model.buffers())).device.type
    if precision not in (None, "auto", *_DTYPES):
        raise InputError(f"precision is {precision!r}; choose auto, {', '.join(_DTYPES)}")
    if precision == "fp16" and device != "cuda":
        raise InputError("precision fp16 needs a CUDA GPU; choose auto, bf16 or fp32")
    if isinstance(model, TwoStep):
        check_two_step_precision(precision)
        if type(model.detector).__name__ == "DETR":  # not every detector can take this layout
            model.detector.backbone.to(memory_format=torch.channels_last)
        if isinstance(model.detector, OpenVINODetector) and precision != "fp32":
            model.detector.allow_rounding()
        return
    use_twins(model, training=False)
    if precision == "fp32":
        return
    if precision == "int8":
        _quantise(model, device)
    if precision in (None, "auto"):
        on_cpu = "bf16" if device == "cpu" and has_bfloat16() else "fp32"
        precision = "fp16" if device == "cuda" else on_cpu
    model.inference_dtype = _DTYPES[str(precision)]
    nms = model.test_cfg.rpn.nms
    nms.score_threshold = max(nms.get("score_threshold", 0), MIN_PROPOSAL_SCORE)


def _quantise(model: Any, device: str) -> None:
    blocks = [block for block in blocks_of(model) if len(block.gamma) >= MIN_INT8_WIDTH]
    if not blocks:
        raise InputError(
            f"precision int8 is for ConvNeXt blocks of {MIN_INT8_WIDTH} channels or more, and "
            "this model has none; choose auto"
        )
    if device != "cpu" or not has_int8():
        raise InputError(
            "precision int8 runs only on an x86 CPU with VNNI, and a recent torch; choose auto"
        )
    vetted = [block for block in blocks if isinstance(block, FusedBlock)]
    if not vetted:
        raise InputError(
            f"precision int8 builds on the twin {FusedBlock.route!r}, which is off: {SWITCH} is "
            "set, or the blocks are changed or hooked; choose auto"
        )
    for block in vetted:
        Int8Block.take_over(block)
