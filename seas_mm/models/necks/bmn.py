"""The Background Modulation Network."""

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn

from seas_mm.models.necks.embeddings import split_evenly


@MODELS.register_module()
class BMNNeck(nn.Module):
    """Embed a box's features before and after Conv5, and join the two.

    Args:
        embedding: the config of the module that embeds each map.
        with_roi_map: whether the map before Conv5 takes part.
    """

    def __init__(
        self,
        in_channels: int,
        conv5_channels: int,
        embed_dims: int,
        embedding: dict,
        with_roi_map: bool = True,
    ) -> None:
        super().__init__()
        channels = [in_channels, conv5_channels] if with_roi_map else [conv5_channels]
        self.embeddings = nn.ModuleList(
            MODELS.build(dict(embedding, in_channels=width, embed_dims=dims))
            for width, dims in zip(channels, split_evenly(embed_dims, len(channels)), strict=True)
        )

    def forward(self, roi_map: Tensor, conv5_map: Tensor) -> Tensor:
        """Return (N, embed_dims)."""
        maps = [roi_map, conv5_map][-len(self.embeddings) :]
        return torch.cat([embed(x) for embed, x in zip(self.embeddings, maps, strict=True)], dim=1)
