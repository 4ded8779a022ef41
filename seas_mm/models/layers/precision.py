"""Keep sensitive arithmetic out of autocast."""

import torch
from torch import Tensor


def widen(x: Tensor) -> Tensor:
    """Return ``x`` in at least float32."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def full_precision(x: Tensor) -> torch.autocast:
    """Return a context without autocast on the device of ``x``."""
    return torch.autocast("cuda" if x.is_cuda else "cpu", enabled=False)
