"""The depthwise convolution of ConvNeXt's blocks, with a faster gradient."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from seas_mm.backends.cpu.convnext_block import blocks_of
from seas_mm.backends.twin import Twin


class DepthwiseTwin(Twin, nn.Conv2d):
    """For a layer of stride 1 that keeps the map's size."""

    route = "depthwise"
    plain = nn.Conv2d
    only_for_training = True

    @classmethod
    def candidates(cls, model: nn.Module) -> Iterable[nn.Module]:
        return (block.depthwise_conv for block in blocks_of(model))

    def takes(self, x: Tensor) -> bool:
        learning = torch.is_grad_enabled() and self.weight.requires_grad
        return learning and x.dtype == self.weight.dtype and len(x) > 0

    def fast(self, x: Tensor) -> Tensor:
        return _Depthwise.apply(x, self.weight, self.bias)

    def examples(self) -> list[tuple[Any, ...]]:
        return [(torch.randn(2, self.in_channels, 8, 7, requires_grad=True),)]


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
