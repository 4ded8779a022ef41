"""Parts of torch whose names or reach differ between the supported versions."""

from typing import Any

import torch
from mmengine.utils import digit_version

_VERSION = digit_version(torch.__version__)
# The tracing ONNX exporter is the one that every supported torch has.
TRACING_EXPORTER: dict[str, Any] = {"dynamo": False} if digit_version("2.5") <= _VERSION else {}


def grad_scaler(enabled: bool, **options: float) -> "torch.amp.GradScaler":
    """Return a CUDA loss scaler; a disabled one passes everything through."""
    if digit_version("2.3") <= _VERSION:
        return torch.amp.GradScaler("cuda", enabled=enabled, **options)  # type: ignore[arg-type]
    return torch.cuda.amp.GradScaler(enabled=enabled, **options)  # type: ignore[arg-type]


def has_fused_optimizers(device: torch.device) -> bool:
    """Tell whether Adam has a fused kernel for this device."""
    return device.type == "cuda" or (device.type == "cpu" and digit_version("2.4") <= _VERSION)


def strided_layout(channels: int) -> torch.memory_format:
    """Return a safe layout for strided 1x1 convolutions of this width.

    With torch 2.1, training a channels-last ResNet of width 12 hangs in one of oneDNN's kernels.
    """
    at_risk = channels % 16 and digit_version("2.14") > _VERSION
    return torch.contiguous_format if at_risk else torch.channels_last
