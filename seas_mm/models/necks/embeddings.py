"""Ways to turn a person's feature map, (N, C, H, W), into an embedding, (N, D)."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, starmap

import torch
from mmcv.cnn.bricks import DropPath
from mmdet.registry import MODELS
from torch import Tensor, nn

from seas_mm.models.layers.mlp import two_layer_mlp
from seas_mm.models.layers.norm import BatchNorm


def split_evenly(total: int, parts: int) -> list[int]:
    """Divide ``total``, giving the remainder to the first parts."""
    return [total // parts + (part < total % parts) for part in range(parts)]


class StripEncoder(nn.Module):
    """CBAM, max pooling, a projection, batch norm and drop path, on (N, H, W, C)."""

    def __init__(self, channels: int, width: int, drop_path: float) -> None:
        super().__init__()
        self.channel_gate = two_layer_mlp(channels, max(channels // 16, 1))
        self.spatial_gate = nn.Conv2d(2, 1, 7, padding=3)
        self.linear = nn.Linear(channels, width, bias=False)
        self.norm = BatchNorm(width)
        self.drop_path = DropPath(drop_path)

    def forward(self, strip: Tensor) -> Tensor:
        grid = strip.shape[1:3]
        x = strip.flatten(1, 2)
        summaries = torch.stack([x.mean(1), _maximum(x, 1)], dim=1)
        x = x * self.channel_gate(summaries).sum(1, keepdim=True).sigmoid()
        planes = torch.stack([x.mean(2), _maximum(x, 2)], dim=1).unflatten(2, grid)
        x = x * self.spatial_gate(planes).sigmoid().flatten(1).unsqueeze(2)
        return self.project(_maximum(x, 1))

    def project(self, pooled: Tensor) -> Tensor:
        return self.drop_path(self.norm(self.linear(pooled)))


def _maximum(x: Tensor, dim: int) -> Tensor:
    # amax is the faster forward, and max the faster backward.
    return x.max(dim).values if x.requires_grad else x.amax(dim)


@MODELS.register_module()
class MultiGranularityEmbedding(nn.Module):
    """One branch for each number of horizontal ``strips``, and one encoder for each strip."""

    def __init__(
        self,
        in_channels: int,
        embed_dims: int,
        strips: Sequence[int] = (1, 2, 3),
        drop_path: float = 0.1,
    ) -> None:
        super().__init__()
        self.in_channels = in_channels
        self.branches = nn.ModuleList(
            nn.ModuleList(
                StripEncoder(in_channels, width, drop_path) for width in split_evenly(dims, count)
            )
            for count, dims in zip(strips, split_evenly(embed_dims, len(strips)), strict=True)
        )

    def forward(self, features: Tensor) -> Tensor:
        x = features.permute(0, 2, 3, 1)
        strips = self.strips(int(x.shape[1]))
        return torch.cat([encode(x[:, rows]) for encode, rows in strips], dim=1)

    def strips(self, height: int) -> Iterator[tuple[nn.Module, slice]]:
        """Yield each encoder with the rows that it reads."""
        for branch in self.branches:
            encoders = list(branch.children())
            edges = accumulate(split_evenly(height, len(encoders)), initial=0)
            yield from zip(encoders, starmap(slice, pairwise(edges)), strict=True)


@MODELS.register_module()
class GlobalFeatureEmbedding(nn.Module):
    """Max pooling, a projection and batch norm: the baseline of the paper's Table 4."""

    def __init__(self, in_channels: int, embed_dims: int) -> None:
        super().__init__()
        self.linear = nn.Linear(in_channels, embed_dims)
        self.norm = BatchNorm(embed_dims)

    def forward(self, features: Tensor) -> Tensor:
        return self.norm(self.linear(_maximum(features.flatten(2), 2)))
