"""Linear layers through oneDNN, on CPUs where MKL runs at half its rate."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from seas_mm.backends.twin import Twin
from seas_mm.compat import cpu

# For less, preparing oneDNN's kernel takes longer than it saves.
_MIN_WEIGHTS = 1 << 14
_MIN_ROWS = 256


class LinearTwin(Twin, nn.Linear):
    """For float32. In bfloat16, torch itself turns to oneDNN."""

    route = "linear"
    plain = nn.Linear

    @classmethod
    def candidates(cls, model: nn.Module) -> Iterator[nn.Module]:
        for layer in model.modules() if cpu.mkl_lags() else ():
            if isinstance(layer, nn.Linear) and layer.weight.numel() >= _MIN_WEIGHTS:
                yield layer

    def takes(self, x: Tensor) -> bool:
        exact = x.dtype == self.weight.dtype == torch.float32 and cpu.autocast_dtype() is None
        return exact and x.numel() >= _MIN_ROWS * self.in_features

    def fast(self, x: Tensor) -> Tensor:
        return _Linear.apply(x, self.weight, self.bias)

    def examples(self) -> list[tuple[Any, ...]]:
        return [(torch.randn(2, 3, self.in_features, requires_grad=True),)]


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return cpu.fused_linear(x, weight, bias).detach()  # no view, so that it may be changed

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), wanted = ctx.saved_tensors, ctx.needs_input_grad
        rows, gradient = (t.reshape(-1, t.shape[-1]).contiguous() for t in (x, gradients[0]))
        return (
            cpu.fused_linear(gradient, weight.T, None).view(x.shape) if wanted[0] else None,
            _over_rows(gradient, rows).contiguous() if wanted[1] else None,
            gradient.sum(0) if wanted[2] else None,
        )


def _over_rows(left: Tensor, right: Tensor) -> Tensor:
    """Return ``left.T @ right``. Only the narrower of the two is copied."""
    if left.shape[1] > right.shape[1]:
        return _over_rows(right, left).T
    # With a third axis, torch shares the transposing copy among its threads.
    return cpu.fused_linear(left.T[None].contiguous(), right.T, None)[0]
