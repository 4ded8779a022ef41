"""RoIAlign as weighted sums of whole rows of channels."""

from collections.abc import Iterator
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from seas_mm.backends.twin import Twin
from seas_mm.models.layers.precision import full_precision, widen
from seas_mm.models.roi_heads.roi_align import SceneRoIAlign


class WeightedRowsRoIAlign(Twin, SceneRoIAlign):
    """This vectorises, where torchvision's kernel walks channel by channel."""

    route = "roi_align"
    plain = SceneRoIAlign
    mirrors: ClassVar = {SceneRoIAlign: "4f66d009"}

    @classmethod
    def candidates(cls, model: nn.Module) -> Iterator[nn.Module]:
        for layer in model.modules():
            # With a ratio of 0, each box has its own number of samples.
            if isinstance(layer, SceneRoIAlign) and layer.sampling_ratio > 0:
                yield layer

    def fast(self, scene_maps: Tensor, rois: Tensor) -> Tensor:
        maps = widen(scene_maps)
        with full_precision(maps):
            return self._weighted_rows(maps, rois.to(maps.dtype)).to(scene_maps.dtype)

    def examples(self) -> list[tuple[Any, ...]]:
        maps = torch.randn(2, 3, 7, 9, dtype=torch.float64, requires_grad=True)
        corners = torch.tensor([[1.2, 0.7, 4.9, 6.1], [-2.3, 3.1, 11.3, 9.7], [3.1, 3.2, 3.3, 3.4]])
        return [(maps, torch.cat([torch.tensor([[0], [1], [1]]), corners * self.stride], dim=1))]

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
