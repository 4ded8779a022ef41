"""The linear layers of ConvNeXt's blocks, as 1x1 convolutions."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from seas_mm.backends.cpu.convnext_block import blocks_of
from seas_mm.backends.twin import Twin
from seas_mm.compat.cpu import prefers_onednn


class PointwiseTwin(Twin, nn.Linear):
    """A linear layer goes to MKL, which is slow on AMD CPUs; a convolution goes to oneDNN."""

    route = "pointwise"
    plain = nn.Linear
    only_for_training = True

    @classmethod
    def candidates(cls, model: nn.Module) -> Iterator[nn.Module]:
        for block in blocks_of(model) if prefers_onednn() else ():
            yield from (block.pointwise_conv1, block.pointwise_conv2)

    def takes(self, x: Tensor) -> bool:
        return x.ndim == 4

    def fast(self, x: Tensor) -> Tensor:
        kernel = self.weight[:, :, None, None]
        return functional.conv2d(x.permute(0, 3, 1, 2), kernel, self.bias).permute(0, 2, 3, 1)

    def examples(self) -> list[tuple[Any, ...]]:
        return [(torch.randn(2, 3, 2, self.in_features, requires_grad=True),)]
