"""Where inference spends its time, against the rate at which the machine multiplies matrices."""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

from seas_mm.apis.inferencer import PersonSearchInferencer
from seas_mm.compat.cpu import can_fuse


def _linear_flops(rows: torch.Size, weight: torch.Size, *args: Any, **kwargs: Any) -> int:
    return 2 * rows.numel() * weight[0]


_FUSED = {torch.ops.mkldnn._linear_pointwise: _linear_flops} if can_fuse(torch.float32) else {}


def clock() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def matrix_rate(device: torch.device, dtype: torch.dtype) -> float:
    """Return the best GMAC/s of a large product, as a linear layer or a 1x1 convolution."""
    side = 256 if device.type == "cuda" else 48
    x, weight = (
        torch.randn(*s, device=device, dtype=dtype) for s in ((1, side, side, 1024), (1024, 1024))
    )
    convolution = partial(functional.conv2d, x.permute(0, 3, 1, 2), weight[:, :, None, None])
    seconds = []
    for product in [partial(functional.linear, x, weight), convolution] * 15:
        start = clock()
        product()
        seconds.append(clock() - start)
    return x.numel() * len(weight) / min(seconds) / 1e9


def stage_table(inferencer: PersonSearchInferencer, images: list[Any]) -> str:
    """Return each stage's mean GMAC and seconds an image."""
    model = inferencer.model
    stages = {
        "backbone": (model, "extract_feat"),
        "RPN": (model, "propose"),
        "detection head": (model.detection_head, "predict"),
        "re-id": (model.reid_head, "predict"),
    }
    seconds: Counter[str] = Counter()
    work: Counter[str] = Counter()

    def watched(name: str, function: Callable, *args: Any) -> Any:
        start = clock()
        result = function(*args)
        seconds[name] += (clock() - start) / len(images)  # type: ignore[assignment]
        with FlopCounterMode(display=False, custom_mapping=_FUSED) as counter:
            function(*args)
        work[name] += counter.get_total_flops() / 2e9 / len(images)
        return result

    for name, (owner, method) in stages.items():
        setattr(owner, method, partial(watched, name, getattr(owner, method)))
    inferencer(images)
    for owner, method in stages.values():
        delattr(owner, method)
    rate = matrix_rate(inferencer.device, model.inference_dtype)
    return "\n".join(
        f"    {name:<15}{work[name]:5.0f} GMAC {seconds[name]:7.3f} s"
        f"{100 * work[name] / seconds[name] / rate:5.0f}% of {rate:.0f} GMAC/s"
        for name in stages
    )
