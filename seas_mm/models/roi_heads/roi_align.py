"""RoIAlign on the scene map."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import roi_align

from seas_mm.models.layers.precision import full_precision, widen


@MODELS.register_module()
class SceneRoIAlign(nn.Module):
    """torchvision's ``roi_align(aligned=False)`` with channels-last output.

    On a CPU each bin is computed as a weighted sum of whole rows of channels, which vectorises
    where torchvision's kernel walks channel by channel.
    """

    def __init__(self, size: Sequence[int], stride: int = 16, sampling_ratio: int = 2) -> None:
        super().__init__()
        self.height, self.width = size
        self.stride = stride
        self.sampling_ratio = sampling_ratio

    def forward(self, scene_maps: Tensor, rois: Tensor) -> Tensor:
        """Pool (N, 5) rows of image, x1, y1, x2, y2 from (B, C, H, W) to (N, C, h, w)."""
        maps = widen(scene_maps)
        rois = rois.to(maps.dtype)
        with full_precision(maps):
            if maps.device.type == "cpu" and not torch.jit.is_tracing():
                pooled = self._weighted_rows(maps, rois)
            else:
                size = self.height, self.width
                pooled = roi_align(maps, rois, size, 1 / self.stride, self.sampling_ratio)
        return pooled.to(scene_maps.dtype).contiguous(memory_format=torch.channels_last)

    def _weighted_rows(self, maps: Tensor, rois: Tensor) -> Tensor:
        _, channels, height, width = maps.shape
        x1, y1, x2, y2 = (rois[:, 1:] / self.stride).unbind(1)
        ys, y_weights = self._taps(y1, y2, self.height, height)
        xs, x_weights = self._taps(x1, x2, self.width, width)
        ys = (ys + rois[:, 0].long()[:, None, None] * height) * width
        taps = (2 * self.sampling_ratio) ** 2
        cells = (ys[:, :, None, :, None] + xs[:, None, :, None, :]).reshape(-1, taps)
        weights = y_weights[:, :, None, :, None] * x_weights[:, None, :, None, :]
        rows = maps.permute(0, 2, 3, 1).reshape(-1, channels)
        bins = _WeightedRows.apply(rows, cells, weights.reshape(-1, taps))
        return bins.view(-1, self.height, self.width, channels).permute(0, 3, 1, 2)

    def _taps(self, start: Tensor, end: Tensor, bins: int, cells: int) -> tuple[Tensor, Tensor]:
        """Return the cells that each bin reads along one axis, and their weights."""
        steps = torch.arange(bins * self.sampling_ratio, dtype=start.dtype) + 0.5
        points = start[:, None] + (end - start).clamp(min=1)[:, None] * (steps / len(steps))
        share = ((points >= -1) & (points <= cells)).to(start.dtype) / self.sampling_ratio
        points = points.nan_to_num().clamp(0, cells - 1)
        low, fraction = points.long(), points.frac()
        indices = torch.stack([low, (low + 1).clamp(max=cells - 1)], dim=2)
        weights = torch.stack([(1 - fraction) * share, fraction * share], dim=2)
        shape = len(start), bins, 2 * self.sampling_ratio
        return indices.view(shape), weights.view(shape)


class _WeightedRows(torch.autograd.Function):
    """``embedding_bag``, whose gradient is the same call with bins and cells swapped."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, cells: Tensor, weights: Tensor) -> Tensor:
        ctx.save_for_backward(cells, weights)
        ctx.count = len(rows)
        return functional.embedding_bag(
            cells, rows.detach(), mode="sum", per_sample_weights=weights
        )

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        cells, weights = ctx.saved_tensors
        by_cell, order = cells.flatten().int().sort(stable=True)
        of_rows = functional.embedding_bag(
            order // cells.shape[1],
            gradients[0].contiguous(),
            torch.searchsorted(by_cell, torch.arange(ctx.count, dtype=torch.int)),
            mode="sum",
            per_sample_weights=weights.flatten().index_select(0, order),
        )
        return of_rows, None, None
