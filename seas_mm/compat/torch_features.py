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
