"""Which kernels are fast on this CPU."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

# With torch 2.1, training hangs at random in a generated kernel, so oneDNN is avoided there.
_TRUSTS_ONEDNN = not torch.__version__.startswith("2.1.")


@contextmanager
def sound_kernels() -> Iterator[None]:
    """Turn oneDNN off for a while, where it is not trusted."""
    before = torch.backends.mkldnn.enabled
    torch._C._set_mkldnn_enabled(bool(before) and _TRUSTS_ONEDNN)
    try:
        yield
    finally:
        torch._C._set_mkldnn_enabled(bool(before))


def has_bfloat16() -> bool:
    """Tell whether the CPU multiplies bfloat16 in hardware; emulated, it is slower than float32."""
    probe = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return bool(probe and probe())


@cache
def prefers_onednn() -> bool:
    """Tell whether this is an AMD CPU, where MKL, which ``F.linear`` calls, is far slower."""
    description = Path("/proc/cpuinfo")
    return "AuthenticAMD" in (
        description.read_text() if description.exists() else platform.processor()
    )


@cache
def can_fuse(dtype: torch.dtype) -> bool:
    """Tell whether ``fused_linear`` works for this type."""
    suitable = _TRUSTS_ONEDNN and torch.backends.cpu.get_cpu_capability().startswith("AVX")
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


def learns_on_cpu(x: Tensor) -> bool:
    """Tell whether a gradient will flow back to ``x``, on a CPU and without autocast.

    An empty ``x`` counts: ranks on different routes would exchange gradients in different orders.
    """
    plain = x.device.type == "cpu" and autocast_dtype() is None
    return plain and x.requires_grad and torch.is_grad_enabled()
