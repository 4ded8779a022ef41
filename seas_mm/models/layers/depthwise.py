"""Depthwise convolution with a faster backward pass on CPUs."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def depthwise(layer: nn.Conv2d, x: Tensor) -> Tensor:
    """Apply a depthwise layer of stride 1 that keeps the map's size."""
    learning = torch.is_grad_enabled() and layer.weight.requires_grad
    if learning and x.device.type == "cpu" and x.dtype == layer.weight.dtype and len(x):
        return _Depthwise.apply(x, layer.weight, layer.bias)
    return layer(x)


class _Depthwise(torch.autograd.Function):
    """oneDNN's gradient of a 7x7 kernel is 2 to 5 times slower than the same as a convolution."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return functional.conv2d(x, weight, bias, 1, weight.shape[-1] // 2, 1, len(weight))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        gradient, side = gradients[0].to(x.dtype), weight.shape[-1]
        count, channels, height, width = x.shape
        of_input = functional.conv2d(gradient, weight.flip(2, 3), None, 1, side // 2, 1, channels)
        # Each channel of each image is correlated with its own gradient.
        planes = x.permute(2, 3, 0, 1).reshape(1, height, width, -1).permute(0, 3, 1, 2)
        kernels = gradient.reshape(-1, 1, height, width)
        products = functional.conv2d(planes, kernels, None, 1, side // 2, 1, count * channels)
        of_weight = products.permute(0, 2, 3, 1).reshape(side, side, count, channels).sum(2)
        return (
            of_input,
            of_weight.permute(2, 0, 1).unsqueeze(1).contiguous(),
            gradient.sum((0, 2, 3)),
        )
