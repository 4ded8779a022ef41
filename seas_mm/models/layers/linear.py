"""Linear layers that take the fastest route on each device."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from seas_mm.compat.cpu import learns_on_cpu, prefers_onednn
from seas_mm.models.layers.initial import starts_as
from seas_mm.models.layers.precision import MIN_BF16_WIDTH, full_precision, widen


def pointwise(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Apply a linear layer to the last axis of (N, H, W, C)."""
    if x.device.type != "cpu" or not prefers_onednn() or torch.jit.is_tracing():
        return functional.linear(x, weight, bias)
    # As a convolution the product goes to oneDNN.
    kernel = weight[:, :, None, None]
    return functional.conv2d(x.permute(0, 3, 1, 2), kernel, bias).permute(0, 2, 3, 1)


class PatchConv(nn.Conv2d):
    """A convolution whose stride is its size. A CPU trains it faster as a linear layer."""

    def forward(self, x: Tensor) -> Tensor:
        if learns_on_cpu(x):
            return self._as_linear(x)
        if x.device.type == "cpu" and self.out_channels < MIN_BF16_WIDTH:
            with full_precision(x):
                return super().forward(widen(x))
        return super().forward(x)

    def _as_linear(self, x: Tensor) -> Tensor:
        side = self.stride[0]
        count, channels = x.shape[:2]
        down, across = x.shape[2] // side, x.shape[3] // side
        whole = x.permute(0, 2, 3, 1)[:, : down * side, : across * side]
        patches = whole.reshape(count, down, side, across, side * channels).transpose(2, 3)
        weight = self.weight.permute(0, 2, 3, 1).flatten(1)
        return pointwise(patches.flatten(3), weight, self.bias).permute(0, 3, 1, 2)


def two_layer_mlp(channels: int, hidden: int) -> nn.Sequential:
    """Return linear, ReLU, linear."""
    return nn.Sequential(
        starts_as("fan_out", nn.Linear(channels, hidden)),
        nn.ReLU(),
        starts_as("fan_in", nn.Linear(hidden, channels)),
    )
