"""The detection head: score and refine proposals."""

import torch
from mmdet.registry import MODELS, TASK_UTILS
from mmdet.structures import SampleList
from mmdet.structures.bbox import bbox2roi
from mmengine.model import BaseModule
from mmengine.structures import InstanceData
from torch import Tensor, nn

from seas_mm.errors import InputError
from seas_mm.models.backbones.base import Stage
from seas_mm.models.batches import Shapes, decode
from seas_mm.models.layers.initial import initialise
from seas_mm.models.layers.norm import BatchNorm
from seas_mm.models.layers.pooling import global_max
from seas_mm.models.layers.precision import full_precision, widen
from seas_mm.models.losses.memory import BACKGROUND
from seas_mm.models.roi_heads.boxes import (
    BOXES_AT_ONCE,
    detections,
    global_count,
    regression_loss,
    survivors,
)
from seas_mm.models.roi_heads.sampler import Samples


@MODELS.register_module()
class PersonDetectionHead(BaseModule):
    """RoIAlign, Conv5, then a classifier (person, background) and a box regressor.

    Args:
        pool: ``mean`` or ``max``, of Conv5's map.
        regressor_norm: whether the regressor ends in a batch norm.
    """

    def __init__(
        self,
        conv5: Stage,
        conv5_channels: int,
        roi_align: dict,
        sampler: dict,
        bbox_coder: dict,
        loss_cls: dict,
        loss_bbox: dict,
        score_thr: float = 0.5,
        nms_iou: float = 0.4,
        max_per_img: int = 300,
        weight_init: str = "xavier",
        pool: str = "mean",
        regressor_norm: bool = True,
    ) -> None:
        super().__init__()
        if pool not in ("mean", "max"):
            raise InputError(f"the detection head's pool is {pool!r}; choose mean or max")
        self.pool = pool
        self.roi_align = MODELS.build(roi_align)
        self.conv5 = conv5
        self.classifier = nn.Linear(conv5_channels, 2)
        self.regressor = nn.Sequential(
            nn.Linear(conv5_channels, 4, bias=not regressor_norm),
            BatchNorm(4) if regressor_norm else nn.Identity(),
        )
        self.sampler = TASK_UTILS.build(sampler)
        self.bbox_coder = TASK_UTILS.build(bbox_coder)
        self.loss_cls = MODELS.build(loss_cls)
        self.loss_bbox = MODELS.build(loss_bbox)
        self.score_thr = score_thr
        self.nms_iou = nms_iou
        self.max_per_img = max_per_img
        self.weight_init = weight_init

    def init_weights(self) -> None:
        initialise(self, self.weight_init, keep=self.conv5)

    def forward(self, scene_maps: Tensor, rois: Tensor) -> tuple[Tensor, Tensor]:
        """Return (N, 2) logits and (N, 4) deltas, in at least float32."""
        roi_map = self.roi_align(scene_maps, rois)
        if self.pool == "mean":
            features = widen(self.conv5.pooled(roi_map))
        else:
            features = widen(global_max(self.conv5(roi_map)))
        with full_precision(features):
            return self.classifier(features), self.regressor(features)

    def loss_and_refine(
        self, scene_maps: Tensor, proposals: list[Tensor], scenes: SampleList
    ) -> tuple[dict[str, Tensor], list[Tensor]]:
        """Return the losses, and each image's samples after regression."""
        samples = self.sampler(proposals, scenes)
        rois = bbox2roi([sample.boxes for sample in samples])
        logits, deltas = self(scene_maps, rois)
        count, counts = global_count(logits), [len(sample.boxes) for sample in samples]
        with full_precision(logits):
            shapes = [scene.img_shape for scene in scenes]
            moved = decode(self.bbox_coder, rois[:, 1:], deltas.detach(), counts, shapes)
            refined = list(moved.split(counts))
            losses = {
                "loss_cls": self.score_loss(logits, refined, samples, count),
                "loss_bbox": regression_loss(self, deltas, samples, count),
            }
        return losses, refined

    def score_loss(
        self, logits: Tensor, refined: list[Tensor], samples: list[Samples], count: Tensor
    ) -> Tensor:
        background = torch.cat([sample.identities for sample in samples]) == BACKGROUND
        return self.loss_cls(logits, background.long(), avg_factor=count)

    def predict(
        self, scene_maps: Tensor, proposals: list[Tensor], scenes: SampleList
    ) -> list[InstanceData]:
        """Return each image's detections, best first, in the input's pixels."""
        parts = bbox2roi(proposals).split(BOXES_AT_ONCE)
        logits, deltas = map(
            torch.cat, zip(*(self(scene_maps, rois) for rois in parts), strict=True)
        )
        found = self.select(proposals, logits, deltas, [scene.img_shape for scene in scenes])
        return [detections(*own) for own in found]

    def select(
        self, proposals: list[Tensor], logits: Tensor, deltas: Tensor, shapes: Shapes
    ) -> list[tuple[Tensor, Tensor]]:
        """Return each image's boxes and scores that pass the threshold and NMS."""
        with full_precision(logits):
            scores = logits.softmax(1)[:, 0]
            boxes, kept = survivors(self, proposals, deltas, scores, shapes)
        return [(boxes[rows], scores[rows]) for rows in kept]
