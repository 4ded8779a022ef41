"""The head of OIM, NAE and SeqNet, which scores and places the boxes that it embeds."""

from typing import Any

import torch
from mmdet.registry import MODELS, TASK_UTILS
from mmdet.structures import SampleList
from mmdet.structures.bbox import bbox2roi
from torch import Tensor, nn

from seas_mm.errors import InputError
from seas_mm.models.batches import Shapes
from seas_mm.models.layers.norm import BatchNorm
from seas_mm.models.layers.pooling import global_max
from seas_mm.models.layers.precision import full_precision, widen
from seas_mm.models.losses.memory import BACKGROUND
from seas_mm.models.roi_heads.boxes import BOXES_AT_ONCE, global_count, regression_loss, survivors
from seas_mm.models.roi_heads.reid import PersonReIDHead


@MODELS.register_module()
class JointHead(PersonReIDHead):
    """A ``PersonReIDHead`` with a person score and a box regressor on the same Conv5.

    Args:
        score: ``linear`` is a classifier, as in OIM. ``norm`` is the embedding's length after a
            batch norm, as in NAE and SeqNet.
        loss_cls: a loss on one logit, whose label is 0 for a person, as MMDetection's sigmoid ones.
    """

    def __init__(
        self,
        conv5_channels: int,
        bbox_coder: dict,
        loss_cls: dict,
        loss_bbox: dict,
        score: str = "norm",
        score_thr: float = 0.5,
        nms_iou: float = 0.4,
        max_per_img: int = 300,
        **embedding: Any,
    ) -> None:
        super().__init__(conv5_channels=conv5_channels, **embedding)
        if score not in ("norm", "linear"):
            raise InputError(f"JointHead's score is {score!r}; choose norm or linear")
        self.by_norm = score == "norm"
        self.scorer = BatchNorm(1) if self.by_norm else nn.Linear(conv5_channels, 1)
        self.regressor = nn.Sequential(nn.Linear(conv5_channels, 4), BatchNorm(4))
        self.bbox_coder = TASK_UTILS.build(bbox_coder)
        self.loss_cls = MODELS.build(loss_cls)
        self.loss_bbox = MODELS.build(loss_bbox)
        self.score_thr = score_thr
        self.nms_iou = nms_iou
        self.max_per_img = max_per_img

    def init_weights(self) -> None:
        super().init_weights()
        if self.by_norm:
            nn.init.ones_(self.scorer.weight)  # a random sign could make the background long

    def judge(self, scene_maps: Tensor, boxes: list[Tensor]) -> tuple[Tensor, ...]:
        """Return the boxes' embeddings, unit vectors, (N, 1) logits and (N, 4) deltas."""
        roi_map = self.roi_align(scene_maps, bbox2roi(boxes))
        conv5_map = self.conv5(roi_map)
        embeddings, vectors = self.embed(roi_map, conv5_map, scene_maps, boxes)
        features = widen(global_max(conv5_map))
        with full_precision(features):
            logits = self.scorer(embeddings.norm(dim=1, keepdim=True) if self.by_norm else features)
            return embeddings, vectors, logits, self.regressor(features)

    def loss(
        self, scene_maps: Tensor, candidates: list[Tensor], scenes: SampleList
    ) -> dict[str, Tensor]:
        samples = self.sampler(candidates, scenes)
        identities = torch.cat([sample.identities for sample in samples])
        embeddings, vectors, logits, deltas = self.judge(scene_maps, [s.boxes for s in samples])
        count = global_count(logits)
        with full_precision(logits):
            labels = (identities == BACKGROUND).long()
            losses = {
                "loss_joint_cls": self.loss_cls(logits, labels, avg_factor=count),
                "loss_joint_bbox": regression_loss(self, deltas, samples, count),
            }
        return losses | self.identity_losses(embeddings, vectors, identities)

    def detect(
        self, scene_maps: Tensor, boxes: list[Tensor], scores: Tensor | None, shapes: Shapes
    ) -> list[tuple[Tensor, Tensor, Tensor]]:
        """Return the boxes, scores and vectors of each image's people, best first."""
        parts = [
            self.judge(scene_map[None], [part])[1:]
            for scene_map, own in zip(scene_maps, boxes, strict=True)
            for part in own.split(BOXES_AT_ONCE)
        ]
        vectors, logits, deltas = map(torch.cat, zip(*parts, strict=True))
        return self.select(boxes, scores, vectors, logits, deltas, shapes)

    def select(
        self,
        boxes: list[Tensor],
        scores: Tensor | None,
        vectors: Tensor,
        logits: Tensor,
        deltas: Tensor,
        shapes: Shapes,
    ) -> list[tuple[Tensor, Tensor, Tensor]]:
        """Keep what passes the threshold and NMS. An earlier head's ``scores`` stand, if given."""
        with full_precision(logits):
            scores = logits[:, 0].sigmoid() if scores is None else scores
            moved, kept = survivors(self, boxes, deltas, scores, shapes)
        return [(moved[rows], scores[rows], vectors[rows]) for rows in kept]
