"""RoIAlign on the scene map."""

from collections.abc import Sequence

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn
from torchvision.ops import roi_align

from seas_mm.models.layers.precision import full_precision, widen


@MODELS.register_module()
class SceneRoIAlign(nn.Module):
    """torchvision's ``roi_align(aligned=False)`` with channels-last output."""

    def __init__(self, size: Sequence[int], stride: int = 16, sampling_ratio: int = 2) -> None:
        super().__init__()
        self.height, self.width = size
        self.stride = stride
        self.sampling_ratio = sampling_ratio

    def forward(self, scene_maps: Tensor, rois: Tensor) -> Tensor:
        """Pool (N, 5) rows of image, x1, y1, x2, y2 from (B, C, H, W) to (N, C, h, w)."""
        maps = widen(scene_maps)
        rois, size = rois.to(maps.dtype), (self.height, self.width)
        with full_precision(maps):
            pooled = roi_align(maps, rois, size, 1 / self.stride, self.sampling_ratio)
        return pooled.to(scene_maps.dtype).contiguous(memory_format=torch.channels_last)
