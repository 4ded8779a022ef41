"""Parts of torch whose names or reach differ between the supported versions."""

from typing import Any

import torch
from mmengine.utils import digit_version

_VERSION = digit_version(torch.__version__)
# The tracing ONNX exporter is the one that every supported torch has.
TRACING_EXPORTER: dict[str, Any] = {"dynamo": False} if digit_version("2.5") <= _VERSION else {}
HAS_CPU_FLOAT16 = digit_version("2.3") <= _VERSION
"""Whether a CPU has float16 autocast and a loss scaler."""
# Before 2.5, the CUDA kernel refuses a gradient whose strides differ from its weight's even along
# an axis of length 1, as those of depthwise convolutions do.
_FUSED_SINCE = {"cuda": "2.5", "cpu": "2.4"}


def grad_scaler(device: str, enabled: bool, **options: Any) -> "torch.amp.GradScaler":
    """Return a loss scaler; a disabled one passes everything through."""
    if digit_version("2.3") <= _VERSION:
        return torch.amp.GradScaler(
            "cuda" if device == "cuda" else "cpu", enabled=enabled, **options
        )
    return torch.cuda.amp.GradScaler(enabled=enabled, **options)


def has_fused_optimizers(device: torch.device) -> bool:
    """Tell whether Adam has a fused kernel for this device that takes our gradients."""
    return device.type in _FUSED_SINCE and digit_version(_FUSED_SINCE[device.type]) <= _VERSION
