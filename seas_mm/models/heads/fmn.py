"""The Foreground Modulation Network: correct an embedding for its scene."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from seas_mm.models.heads.base import IdentityHead
from seas_mm.models.layers.initial import starts_as
from seas_mm.models.layers.mlp import two_layer_mlp
from seas_mm.models.layers.norm import BatchNorm


def noise_extractor(channels: Sequence[int]) -> nn.Sequential:
    """Return 3x3 convolutions through the given widths, each with batch norm and ReLU."""
    return nn.Sequential(
        *(
            nn.Sequential(
                starts_as("fan_out", nn.Conv2d(before, after, 3, padding=1, bias=False)),
                BatchNorm(after),
                nn.ReLU(inplace=True),
            )
            for before, after in pairwise(channels)
        )
    )


class SceneAttention(nn.Module):
    """Attention from each embedding to the tokens of its own image."""

    def __init__(self, dims: int, token_dims: int, num_heads: int) -> None:
        super().__init__()
        self.num_heads = num_heads
        self.query = nn.Linear(dims, dims)
        self.key = nn.Linear(token_dims, dims)
        self.value = nn.Linear(token_dims, dims)
        self.out = nn.Linear(dims, dims)

    def forward(self, rows: Tensor, tokens: Tensor, counts: list[int]) -> Tensor:
        queries = self.query(rows)
        if len(counts) == 1:
            return self.out(self._attend(queries[None], tokens)[0])
        # Padding lives only here, so it never reaches a batch norm.
        width = max(*counts, 1)
        slots = torch.cat([torch.arange(n) + image * width for image, n in enumerate(counts)])
        slots = slots.to(rows.device, non_blocking=rows.is_cuda)
        padded = queries.new_zeros(len(counts) * width, queries.shape[1])
        padded = padded.index_put((slots,), queries).unflatten(0, (len(counts), width))
        return self.out(self._attend(padded, tokens).flatten(0, 1)[slots])

    def _attend(self, queries: Tensor, tokens: Tensor) -> Tensor:
        query, key, value = (
            x.unflatten(2, (self.num_heads, x.shape[2] // self.num_heads)).transpose(1, 2)
            for x in (queries, self.key(tokens), self.value(tokens))
        )
        return functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)


@MODELS.register_module()
class FMNHead(IdentityHead):
    """Add an offset, found by attending to a ``grid`` x ``grid`` map of the scene's noise."""

    def __init__(
        self,
        scene_channels: int,
        embed_dims: int,
        noise_channels: Sequence[int] = (256, 256, 2048),
        ffn_channels: int = 2048,
        num_heads: int = 8,
        grid: int = 7,
    ) -> None:
        super().__init__(scene_channels, embed_dims)
        token_dims = noise_channels[-1]
        self.extractor = noise_extractor([scene_channels, *noise_channels])
        self.pool: nn.Module = nn.AdaptiveMaxPool2d(grid)
        self.row_code = nn.Parameter(torch.randn(grid, 1, token_dims // 2))
        self.column_code = nn.Parameter(torch.randn(1, grid, token_dims // 2))
        self.token_norm = nn.LayerNorm(token_dims)
        self.norm1 = BatchNorm(embed_dims)
        self.ffn1 = two_layer_mlp(embed_dims, ffn_channels)
        self.norm2 = nn.LayerNorm(embed_dims)
        self.attention = SceneAttention(embed_dims, token_dims, num_heads)
        self.norm3 = BatchNorm(embed_dims)
        self.ffn2 = two_layer_mlp(embed_dims, ffn_channels)

    def forward(self, embeddings: Tensor, scene_maps: Tensor, counts: list[int]) -> Tensor:
        noise = self.pool(self.extractor(scene_maps)).permute(0, 2, 3, 1)
        code = torch.cat(torch.broadcast_tensors(self.row_code, self.column_code), dim=2)
        tokens = self.token_norm(noise + code).flatten(1, 2)
        x = embeddings.detach()
        x = x + self.ffn1(self.norm1(x))
        x = self.attention(self.norm2(x), tokens, counts)
        return embeddings + x + self.ffn2(self.norm3(x))


@MODELS.register_module()
class LinearFMNHead(IdentityHead):
    """Add one offset a scene, projected from its pooled noise: the paper's Table 6 baseline."""

    def __init__(
        self, scene_channels: int, embed_dims: int, noise_channels: Sequence[int] = (256, 256, 2048)
    ) -> None:
        super().__init__(scene_channels, embed_dims)
        self.extractor = noise_extractor([scene_channels, *noise_channels])
        self.projection = starts_as("small", nn.Linear(noise_channels[-1], embed_dims))
        self.norm = BatchNorm(embed_dims)

    def forward(self, embeddings: Tensor, scene_maps: Tensor, counts: list[int]) -> Tensor:
        offsets = self.norm(self.projection(self.extractor(scene_maps).amax((2, 3))))
        parts = embeddings.split(counts) if len(counts) > 1 else [embeddings]
        return torch.cat([rows + offset for rows, offset in zip(parts, offsets, strict=True)])
