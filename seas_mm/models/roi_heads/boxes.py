"""What the heads that regress boxes have in common."""

from typing import Any

import torch
from mmengine.dist import get_world_size
from mmengine.structures import InstanceData
from torch import Tensor

from seas_mm.models.batches import Shapes, decode, larger_than, suppress
from seas_mm.models.layers.ranks import sum_over_ranks
from seas_mm.models.roi_heads.sampler import Samples

BOXES_AT_ONCE = 600  # more would only fill memory


def global_count(rows: Tensor) -> Tensor:
    """Return the divisor of a sum over ``rows``, given that gradients are averaged over ranks."""
    return sum_over_ranks(rows.new_full((), len(rows))).clamp(min=1) / get_world_size()


def regression_loss(head: Any, deltas: Tensor, samples: list[Samples], count: Tensor) -> Tensor:
    """Return the head's ``loss_bbox`` of the people among the samples."""
    parts = deltas.split([len(sample.boxes) for sample in samples])
    people = [
        (boxes[: len(truth)], truth, part[: len(truth)])
        for (boxes, _, truth), part in zip(samples, parts, strict=True)
    ]
    boxes, true_boxes, deltas = map(torch.cat, zip(*people, strict=True))
    return head.loss_bbox(deltas, head.bbox_coder.encode(boxes, true_boxes), avg_factor=count)


def detections(boxes: Tensor, scores: Tensor, **more: Tensor) -> InstanceData:
    """Return people in MMDetection's form, all of class 0."""
    labels = scores.new_zeros(len(scores), dtype=torch.long)
    return InstanceData(bboxes=boxes, scores=scores, labels=labels, **more)


def survivors(
    head: Any, boxes: list[Tensor], deltas: Tensor, scores: Tensor, shapes: Shapes
) -> tuple[Tensor, list[Tensor]]:
    """Move each image's boxes, and return them joined.

    Also return each image's rows that pass the head's ``score_thr``, ``nms_iou`` and
    ``max_per_img``, best first.
    """
    counts = [part.shape[0] for part in boxes]
    moved = decode(head.bbox_coder, torch.cat(boxes), deltas, counts, shapes)
    valid = larger_than(moved, 0.01) & (scores > head.score_thr)
    return moved, suppress(moved, scores, valid, counts, head.nms_iou, head.max_per_img)
