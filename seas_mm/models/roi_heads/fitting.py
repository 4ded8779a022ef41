"""A detection head that learns in few steps where a person ends. Not part of the paper."""

from typing import Any

import torch
from mmdet.registry import MODELS
from mmdet.structures.bbox import bbox_overlaps
from torch import Tensor, nn
from torch.nn import functional

from seas_mm.models.layers.initial import starts_as
from seas_mm.models.layers.precision import full_precision, widen
from seas_mm.models.roi_heads.detection import PersonDetectionHead
from seas_mm.models.roi_heads.sampler import Samples


@MODELS.register_module()
class FittingDetectionHead(PersonDetectionHead):
    """Scores a box by how well it fits once it is moved, so a part of a person loses to the whole.

    It reads Conv5's map cell by cell, as its mean would not tell on which side a body goes on.

    Args:
        margin: the share of a box's sides that it also sees on each side.
        fit_range: the IoUs whose scores are to be 0 and 1.
    """

    def __init__(
        self,
        conv5_channels: int,
        hidden_channels: int = 256,
        margin: float = 0.15,
        fit_range: tuple[float, float] = (0.3, 0.8),
        **options: Any,
    ) -> None:
        super().__init__(conv5_channels=conv5_channels, **options)
        self.margin, self.fit_range = margin, fit_range
        cells = (self.roi_align.height // 2) * (self.roi_align.width // 2)
        self.norm = nn.LayerNorm(conv5_channels)
        self.hidden = nn.Sequential(
            nn.Linear(conv5_channels * cells, hidden_channels),
            nn.LayerNorm(hidden_channels),
            nn.ReLU(),
        )
        self.classifier = starts_as("small", nn.Linear(hidden_channels, 2))
        self.regressor = nn.Sequential(starts_as("small", nn.Linear(hidden_channels, 4)))

    def forward(self, scene_maps: Tensor, rois: Tensor) -> tuple[Tensor, Tensor]:
        images, starts, ends = rois.split([1, 2, 2], dim=1)
        margins = self.margin * (ends - starts)
        seen = torch.cat([images, starts - margins, ends + margins], dim=1)
        cells = self.conv5(self.roi_align(scene_maps, seen)).permute(0, 2, 3, 1)
        features = widen(self.hidden(self.norm(cells).flatten(1)))
        with full_precision(features):
            return self.classifier(features), self.regressor(features)

    def score_loss(
        self, logits: Tensor, refined: list[Tensor], samples: list[Samples], count: Tensor
    ) -> Tensor:
        fits = []
        for boxes, (_, _, truth) in zip(refined, samples, strict=True):
            overlaps = bbox_overlaps(boxes[: len(truth)], truth, is_aligned=True)
            fits.append(functional.pad(overlaps, (0, len(boxes) - len(truth))))
        low, high = self.fit_range
        scores = ((torch.cat(fits) - low) / (high - low)).clamp(0, 1)
        return self.loss_cls(logits, torch.stack([scores, 1 - scores], dim=1), avg_factor=count)
