"""Linear layers that take the fastest route on each device."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from seas_mm.compat.cpu import prefers_onednn
from seas_mm.models.layers.initial import starts_as


def pointwise(layer: nn.Linear, x: Tensor) -> Tensor:
    """Apply a linear layer to the last axis of (N, H, W, C)."""
    if x.device.type != "cpu" or not prefers_onednn() or torch.jit.is_tracing():
        return layer(x)
    # As a convolution the product goes to oneDNN.
    kernel = layer.weight[:, :, None, None]
    return functional.conv2d(x.permute(0, 3, 1, 2), kernel, layer.bias).permute(0, 2, 3, 1)


def two_layer_mlp(channels: int, hidden: int) -> nn.Sequential:
    """Return linear, ReLU, linear."""
    return nn.Sequential(
        starts_as("fan_out", nn.Linear(channels, hidden)),
        nn.ReLU(),
        starts_as("fan_in", nn.Linear(hidden, channels)),
    )
