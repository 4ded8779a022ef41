"""Clothes' colours and patterns, from the backbone's early stages. Not part of the paper.

A network that learns from a hundred people keeps only what tells those apart. The early stages
still hold the rest, and need no gradient to be of use: it is enough to play down what changes
between two pictures of one person.
"""

from collections.abc import Sequence

import torch
from mmdet.registry import MODELS
from mmdet.structures import SampleList
from mmdet.structures.bbox import bbox2roi
from torch import Tensor, nn
from torch.nn import functional

from seas_mm.errors import InputError
from seas_mm.models.layers.precision import full_precision, widen
from seas_mm.models.layers.ranks import gather_rows
from seas_mm.models.layers.whitening import RunningWhitening
from seas_mm.models.losses.memory import OIMMemory
from seas_mm.models.roi_heads.roi_align import SceneRoIAlign

_GRID = 24, 6
_CENTRE_WIDTH = 0.6  # the spread of the weights across a box, in half-widths
_BOX_ERROR = 0.04  # of a box's sides: about what the detector is off by


class _StageStripes(nn.Module):
    """The mean of one stage's map in horizontal stripes of a box, whose middle counts most."""

    def __init__(self, stage: int, channels: int, count: int) -> None:
        super().__init__()
        if count < 1 or _GRID[0] % count:
            raise InputError(f"model.stripes.counts has {count}; each must divide {_GRID[0]}")
        self.stage, self.channels, self.count = stage, channels, count
        self.roi_align = SceneRoIAlign(_GRID, stride=4 << stage)
        self.whitening = RunningWhitening(channels * count)

    def forward(self, maps: Tensor, rois: Tensor) -> Tensor:
        if maps.shape[1] != self.channels:
            raise InputError(
                f"model.stripes.channels has {self.channels} for stage {self.stage + 1}, whose "
                f"map has the shape {tuple(maps.shape)}"
            )
        # SceneRoIAlign reads half a cell too far, which is much of a small person.
        shifted = torch.cat([rois[:, :1], rois[:, 1:] - self.roi_align.stride / 2], dim=1)
        cells = self.roi_align(widen(maps), shifted)
        cells = functional.normalize(cells - cells.mean(1, keepdim=True))
        offsets = torch.linspace(-1, 1, _GRID[1], device=cells.device) / _CENTRE_WIDTH
        rows = (cells * (-offsets.square() / 2).exp()).sum(3)
        return functional.normalize(functional.avg_pool1d(rows, _GRID[0] // self.count).flatten(1))


@MODELS.register_module()
class StripeBranch(nn.Module):
    """Lengthens identity vectors by whitened stripes of the backbone's first stages.

    Args:
        channels: the widths of the first one, two or three stages.
        counts: into how many stripes each is pooled.
        share: how much of a cosine comes from the stripes.
    """

    def __init__(self, channels: Sequence[int], counts: Sequence[int], share: float = 0.6) -> None:
        super().__init__()
        if not (1 <= len(channels) == len(counts) <= 3 and 0 < share <= 1):
            raise InputError(
                "model.stripes needs channels and counts for one to three stages, and a share "
                "over 0 and up to 1"
            )
        self.share = share
        self.stages = nn.ModuleList(map(_StageStripes, range(3), channels, counts))
        self._dims = [width * count for width, count in zip(channels, counts, strict=True)]
        self.embed_dims = sum(self._dims)
        self.memory = OIMMemory(self.embed_dims, queue_size=0)

    def forward(self, vectors: Tensor, maps: Sequence[Tensor], boxes: list[Tensor]) -> Tensor:
        """Return the boxes' unit ``vectors`` joined with their stripes, again of unit length."""
        with full_precision(vectors):
            parts = [
                functional.normalize(stage.get_submodule("whitening")(stripes))
                for stage, stripes in zip(self.stages, self._pool(maps, boxes), strict=True)
            ]
        own = torch.cat(parts, dim=1) * (self.share / len(parts)) ** 0.5
        return functional.normalize(torch.cat([vectors * (1 - self.share) ** 0.5, own], dim=1))

    @torch.no_grad()
    def observe(self, maps: Sequence[Tensor], scenes: SampleList) -> None:
        """Learn from how each person in a training batch differs from their earlier pictures."""
        truths = [scene.gt_instances for scene in scenes]
        identities = gather_rows(torch.cat([truth.labels for truth in truths]))
        with full_precision(maps[0]):
            pooled = self._pool(maps, [_shaken(truth.bboxes) for truth in truths])
            stripes = gather_rows(functional.normalize(torch.cat(pooled, dim=1)))
            # The row after the table's last is empty, as is that of someone not yet seen.
            earlier = functional.pad(self.memory.table, (0, 0, 0, 1))[identities]
            changes = (stripes - earlier) * earlier.any(1, keepdim=True)
            parts = (joined.split(self._dims, 1) for joined in (stripes, changes))
            for stage, own, change in zip(self.stages, *parts, strict=True):
                stage.get_submodule("whitening").update(functional.normalize(own), change)
        self.memory.propose(stripes, identities)

    def _pool(self, maps: Sequence[Tensor], boxes: list[Tensor]) -> list[Tensor]:
        rois = bbox2roi(boxes)
        return [stage(own, rois) for stage, own in zip(self.stages, maps, strict=False)]


def _shaken(boxes: Tensor) -> Tensor:
    sides = (boxes[:, 2:] - boxes[:, :2]).repeat(1, 2)
    return boxes + _BOX_ERROR * sides * torch.randn_like(boxes)
