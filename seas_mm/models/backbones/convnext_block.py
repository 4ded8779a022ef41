"""ConvNeXt's block, where nearly all of the model's time goes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from seas_mm.compat import cpu
from seas_mm.models.layers.depthwise import depthwise
from seas_mm.models.layers.int8 import Int8Linear
from seas_mm.models.layers.linear import pointwise
from seas_mm.models.layers.precision import MIN_BF16_WIDTH, full_precision, widen

Layer = Callable[[Tensor], Tensor]
_HIDDEN_AT_ONCE = 1 << 22


class ConvNeXtBlock(nn.Module):
    """The layers of one of mmpretrain's blocks, with a leaner forward pass."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.depthwise_conv = block.depthwise_conv
        self.norm = nn.LayerNorm(block.norm.normalized_shape, block.norm.eps)
        self.pointwise_conv1 = block.pointwise_conv1
        self.act = block.act
        self.pointwise_conv2 = block.pointwise_conv2
        self.gamma = block.gamma
        self.drop_path = block.drop_path
        self._int8: list[Int8Linear] = []

    def quantise(self) -> None:
        """From now on, run CPU inference on an int8 copy of the MLP's present weights."""
        layers = self.pointwise_conv1, self.pointwise_conv2
        self._int8 = [Int8Linear(layer.weight, layer.bias) for layer in layers]

    def forward(self, x: Tensor, pool: bool = False) -> Tensor:
        dtype = cpu.autocast_dtype() or x.dtype
        if self._is_plain_inference(x) and cpu.can_fuse(dtype):
            with full_precision(x):
                return self._infer(widen(x), *self._fast_layers(dtype), pool)
        mixed, x = depthwise(self.depthwise_conv, x).permute(0, 2, 3, 1), x.permute(0, 2, 3, 1)
        first, second = self.pointwise_conv1, self.pointwise_conv2
        hidden = self.act(pointwise(self.norm(mixed), first.weight, first.bias))
        if pool:
            # All that follows is linear, so pooling first saves half of the block's work.
            x, hidden = _spatial_mean(x), _spatial_mean(hidden)
        change = self.drop_path(pointwise(hidden, second.weight, second.bias))
        return torch.addcmul(x, change, self.gamma).permute(0, 3, 1, 2)

    def _is_plain_inference(self, x: Tensor) -> bool:
        """Tell whether this is a CPU pass that needs no gradient, as a frozen stage's is too."""
        learning = torch.is_grad_enabled() and any(t.requires_grad for t in (x, *self.parameters()))
        dropping = self.training and getattr(self.drop_path, "drop_prob", 0) > 0
        ordinary = x.device.type == "cpu" and len(x) and not torch.jit.is_tracing()
        return bool(ordinary and not learning and not dropping)

    def _fast_layers(self, dtype: torch.dtype) -> tuple[Layer, Layer]:
        """Return the MLP's first layer with its GELU, and its second."""
        if self._int8:
            expand, contract = self._int8
            return lambda rows: torch.ops.aten.gelu_(expand(rows)), contract
        if len(self.gamma) < MIN_BF16_WIDTH:
            dtype = torch.float32
        first, second = (
            partial(cpu.fused_linear, weight=layer.weight.to(dtype), bias=layer.bias.to(dtype))
            for layer in (self.pointwise_conv1, self.pointwise_conv2)
        )
        return partial(first, gelu=True), partial(second, gelu=False)

    def _infer(self, x: Tensor, first: Layer, second: Layer, pool: bool) -> Tensor:
        """Run the MLP on a few thousand places at a time, so that its hidden layer stays cached."""
        count, channels, height, width = x.shape
        places = height * width if pool else 1  # for each row of the result
        mixed, rows = (
            part.permute(0, 2, 3, 1).reshape(-1, places, channels)
            for part in (self.depthwise_conv(x), x)
        )
        result = torch.empty_like(rows[:, 0])
        parts = -(-rows.numel() * 4 // _HIDDEN_AT_ONCE)
        for source, residual, target in zip(
            *(t.chunk(parts) for t in (mixed, rows, result)), strict=True
        ):
            hidden = first(self.norm(source))
            hidden, residual = (t.mean(1) if pool else t[:, 0] for t in (hidden, residual))
            torch.addcmul(residual, second(hidden), self.gamma, out=target)
        grid = (1, 1) if pool else (height, width)
        return result.view(count, *grid, channels).permute(0, 3, 1, 2)


def _spatial_mean(x: Tensor) -> Tensor:
    if not cpu.learns_on_cpu(x):
        return x.mean((1, 2), keepdim=True)
    # The gradient of a sum is a view, where that of a mean fills a whole map.
    return x.sum((1, 2), keepdim=True) / (x.shape[1] * x.shape[2])
