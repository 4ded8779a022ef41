"""Which kernels are fast on this CPU."""

from functools import cache

import torch
from torch import Tensor


def has_bfloat16() -> bool:
    """Tell whether the CPU multiplies bfloat16 in hardware; emulated, it is slower than float32."""
    probe = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return bool(probe and probe())


@cache
def can_fuse(dtype: torch.dtype) -> bool:
    """Tell whether ``fused_linear`` works for this type."""
    suitable = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if not (
        suitable
        and torch.backends.mkldnn.is_available()
        and hasattr(torch.ops.mkldnn, "_linear_pointwise")
    ):
        return False
    return dtype == torch.float32 or (
        dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def fused_linear(rows: Tensor, weight: Tensor, bias: Tensor, gelu: bool) -> Tensor:
    """Return a linear layer and optionally exact GELU, in one pass of oneDNN, without gradient."""
    return torch.ops.mkldnn._linear_pointwise(
        rows.to(weight.dtype), weight, bias, "gelu" if gelu else "none", [], "none"
    )


def autocast_dtype() -> torch.dtype | None:
    """Return the type that CPU autocast computes in, if it is on."""
    if hasattr(torch, "get_autocast_dtype"):  # from torch 2.4
        return torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else None
    return torch.get_autocast_cpu_dtype() if torch.is_autocast_cpu_enabled() else None
