"""The losses and proposals of MMDetection's RPN, for a whole batch at once.

Its own methods go image by image. They still serve an RPN with other parts or settings.
"""

from typing import Any

import torch
from mmdet.models import RPNHead
from mmdet.models.task_modules import RandomSampler
from mmdet.structures import SampleList
from mmengine.config import ConfigDict
from mmengine.structures import InstanceData
from torch import Tensor

from seas_mm.models.batches import Shapes, decode, larger_than, padded, suppress, take
from seas_mm.models.roi_heads.sampler import shuffled_rows

Outputs = list[list[Tensor]]
"""The logits and the deltas of the RPN's one level."""

_NMS_CALLS = 4


def rpn_losses(rpn: Any, outputs: Outputs, scenes: SampleList) -> dict[str, Tensor]:
    people = [
        InstanceData(bboxes=truth.bboxes, labels=torch.zeros_like(truth.labels))
        for truth in (scene.gt_instances for scene in scenes)
    ]
    ignored = [scene.get("ignored_instances") or None for scene in scenes]
    metas = [scene.metainfo for scene in scenes]
    if not (_is_plain(rpn) and _samples_plainly(rpn)):
        return rpn.loss_by_feat(*outputs, people, metas, ignored)
    anchors, logits, deltas = _flattened(rpn, outputs)
    grid, shapes = [outputs[0][0].shape[2:]], [tuple(meta["pad_shape"]) for meta in metas]
    inside = {s: rpn.prior_generator.valid_flags(grid, s, logits.device)[0] for s in set(shapes)}
    matches = rpn.assigner.assign_batch(
        anchors, torch.stack([inside[shape] for shape in shapes]), people, ignored
    )
    num = rpn.sampler.num
    positives, is_positive = shuffled_rows(matches > 0, int(num * rpn.sampler.pos_fraction))
    negatives, is_negative = shuffled_rows(matches == 0, num)
    is_negative &= is_negative.cumsum(1) <= num - is_positive.sum(1, keepdim=True)
    weights = torch.cat([is_positive, is_negative], 1).flatten().to(logits.dtype)
    labels = torch.cat([torch.zeros_like(positives), torch.ones_like(negatives)], 1).flatten()
    drawn = logits.gather(1, torch.cat([positives, negatives], 1)).reshape(-1, 1)
    count = weights.sum().clamp(min=1)

    # A slot without a person has the weight 0, and aims at its own anchor to stay finite.
    starts, is_person = take(anchors, positives), is_positive[..., None].expand(-1, -1, 4)
    numbered, _ = padded([torch.cat([anchors[0, :1], truth.bboxes]) for truth in people])
    ends = take(numbered, matches.gather(1, positives).clamp(min=0)).where(is_person, starts)
    targets = rpn.bbox_coder.encode(starts.flatten(0, 1), ends.flatten(0, 1))
    moves, shares = take(deltas, positives).flatten(0, 1), is_person.flatten(0, 1).to(logits.dtype)
    return {
        "loss_rpn_cls": rpn.loss_cls(drawn, labels, weights, avg_factor=count),
        "loss_rpn_bbox": rpn.loss_bbox(moves, targets, shares, avg_factor=count),
    }


def rpn_proposals(
    rpn: Any, outputs: Outputs, scenes: SampleList, settings: ConfigDict
) -> list[Tensor]:
    """Return each image's proposals, best first."""
    is_plain_nms = settings.nms.get("type", "nms") == "nms"
    known = {"type", "iou_threshold", "score_threshold"}
    if _is_plain(rpn) and is_plain_nms and set(settings.nms) <= known:
        return plain_proposals(rpn, outputs, [scene.img_shape for scene in scenes], settings)
    metas = [scene.metainfo for scene in scenes]
    found = rpn.predict_by_feat(*outputs, batch_img_metas=metas, cfg=settings)
    return [proposals.bboxes for proposals in found]


def plain_proposals(
    rpn: Any, outputs: Outputs, shapes: Shapes, settings: ConfigDict
) -> list[Tensor]:
    """The same as a function of tensors, which can be traced for one image."""
    anchors, logits, deltas = _flattened(rpn, outputs)
    count = int(logits.shape[1])
    if (most := settings.get("nms_pre", -1)) > 0:
        count = min(count, most)
    logits, best = logits.topk(count)
    counts, scores = [count] * len(shapes), logits.flatten().sigmoid()
    starts, moves = (take(rows, best).flatten(0, 1) for rows in (anchors, deltas))
    boxes = decode(rpn.bbox_coder, starts, moves, counts, shapes)
    valid = larger_than(boxes, settings.get("min_bbox_size", -1))
    if threshold := settings.nms.get("score_threshold"):
        valid = valid & (scores > threshold)
    iou, limit = settings.nms.iou_threshold, settings.max_per_img
    return [boxes[rows] for rows in suppress(boxes, scores, valid, counts, iou, limit, _NMS_CALLS)]


def _flattened(rpn: Any, outputs: Outputs) -> tuple[Tensor, Tensor, Tensor]:
    """Return (B, N, 4) anchors, (B, N) logits and (B, N, 4) deltas."""
    (logits,), (deltas,) = outputs
    images, _, height, width = map(int, logits.shape)
    (anchors,) = rpn.prior_generator.grid_priors([(height, width)], logits.dtype, logits.device)
    return (
        anchors.expand(images, -1, -1),
        logits.permute(0, 2, 3, 1).reshape(images, -1),
        deltas.permute(0, 2, 3, 1).reshape(images, -1, 4),
    )


def _is_plain(rpn: Any) -> bool:
    return type(rpn) is RPNHead and rpn.use_sigmoid_cls and not rpn.prior_generator.use_box_type


def _samples_plainly(rpn: Any) -> bool:
    return (
        type(rpn.sampler) is RandomSampler
        and rpn.sampler.neg_pos_ub < 0
        and not (rpn.sampler.add_gt_as_proposals or rpn.reg_decoded_bbox)
        and rpn.train_cfg["allowed_border"] < 0
        and rpn.train_cfg["pos_weight"] <= 0
    )
