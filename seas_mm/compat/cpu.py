"""Which kernels are fast on this CPU. No choice rests on a timing, so every run rounds alike."""

import ctypes
import os
from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor

_MKL_AVX512 = 12  # MKL_CBWR_AVX512; later instruction sets have higher numbers
_POINTWISE = [0, 0], [1, 1], [1, 1], 1  # a 1x1 convolution's padding, stride, dilation and groups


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


def has_bfloat16() -> bool:
    """Tell whether oneDNN multiplies bfloat16 in hardware; emulated, it is slower than float32."""
    probe = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return bool(probe and probe()) and can_fuse(torch.bfloat16)


def has_avx512() -> bool:
    """Tell whether oneDNN runs AVX-512, which ``ONEDNN_MAX_CPU_ISA`` may forbid."""
    cap = os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper()
    is_forbidden = cap == "AVX" or cap.startswith(("SSE", "AVX2"))
    has_it = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return has_it and not is_forbidden and can_fuse(torch.float32)


@cache
def mkl_lags() -> bool:
    """Tell whether MKL, which multiplies for torch, leaves unused the AVX-512 that oneDNN uses."""
    branch = getattr(ctypes.CDLL(torch._C.__file__), "mkl_serv_cbwr_get_auto_branch", None)
    return has_avx512() and branch is not None and branch() < _MKL_AVX512


def fused_linear(x: Tensor, weight: Tensor, bias: Tensor | None, after: str = "none") -> Tensor:
    """Run oneDNN's linear layer, without gradient. ``after`` may be ``gelu``, which is exact."""
    return torch.ops.mkldnn._linear_pointwise(x.to(weight.dtype), weight, bias, after, [], "none")


def prepared_linear(
    weight: Tensor, bias: Tensor, gelu: bool, rows: int | None
) -> Callable[[Tensor], Tensor]:
    """Return a function that does as ``fused_linear``, in the way that is fastest on this CPU.

    Args:
        rows: about how many each call brings, if there will be several calls. The weight is then
            copied once into the order that the kernel reads.
    """
    wide = has_avx512()
    if rows is None:
        product = fused_linear
    elif wide:
        product, weight = fused_linear, torch.ops.mkldnn._reorder_linear_weight(weight, rows)
    else:  # with AVX2, oneDNN's convolution is 5% faster than its product
        product, shape = _as_convolution, [1, weight.shape[1], 1, rows]
        weight = torch.ops.mkldnn._reorder_convolution_weight(
            weight[:, :, None, None], *_POINTWISE, shape
        )
    if gelu and not wide:  # fused, it slows the product by more than a pass of its own takes
        return lambda x: torch.ops.aten.gelu_(product(x, weight, bias))
    return partial(product, weight=weight, bias=bias, after="gelu" if gelu else "none")


def _as_convolution(x: Tensor, weight: Tensor, bias: Tensor | None, after: str = "none") -> Tensor:
    line = x.to(weight.dtype).reshape(1, 1, -1, x.shape[-1]).permute(0, 3, 1, 2)
    y = torch.ops.mkldnn._convolution_pointwise(line, weight, bias, *_POINTWISE, after, [], "none")
    return y.permute(0, 2, 3, 1).reshape(*x.shape[:-1], -1)


def autocast_dtype() -> torch.dtype | None:
    """Return the type that CPU autocast computes in, if it is on."""
    if hasattr(torch, "get_autocast_dtype"):  # from torch 2.4
        return torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else None
    return torch.get_autocast_cpu_dtype() if torch.is_autocast_cpu_enabled() else None
