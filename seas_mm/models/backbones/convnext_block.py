"""ConvNeXt's block, where nearly all of the model's time goes."""

from typing import Any

import torch
from torch import Tensor, nn


class ConvNeXtBlock(nn.Module):
    """The layers of one of mmpretrain's blocks, run channels-last."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.depthwise_conv = block.depthwise_conv
        self.norm = nn.LayerNorm(block.norm.normalized_shape, block.norm.eps)
        self.pointwise_conv1 = block.pointwise_conv1
        self.act = block.act
        self.pointwise_conv2 = block.pointwise_conv2
        self.gamma = block.gamma
        self.drop_path = block.drop_path

    def forward(self, x: Tensor, pool: bool = False) -> Tensor:
        """Map (N, C, H, W) to the same, or with ``pool`` to its spatial mean, (N, C, 1, 1)."""
        mixed, x = self.depthwise_conv(x).permute(0, 2, 3, 1), x.permute(0, 2, 3, 1)
        hidden = self.act(self.pointwise_conv1(self.norm(mixed)))
        if pool:
            # All that follows is linear, so pooling first saves half of the block's work.
            x, hidden = x.mean((1, 2), keepdim=True), hidden.mean((1, 2), keepdim=True)
        change = self.drop_path(self.pointwise_conv2(hidden))
        return torch.addcmul(x, change, self.gamma).permute(0, 3, 1, 2)
