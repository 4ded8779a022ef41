"""Match boxes to people in scenes that have ignored regions."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.models.task_modules import BboxOverlaps2D, MaxIoUAssigner
from mmdet.structures.bbox import bbox_overlaps, get_box_tensor
from mmengine.structures import InstanceData
from torch import Tensor

from seas_mm.models.batches import padded

_OVERLAPS_AT_ONCE = 2**23  # more would only fill memory


class IgnoringAssigner:
    """Wraps any assigner, so that an ignored region takes away no person's boxes and adds none.

    ``MaxIoUAssigner`` alone blanks the overlaps inside a region before it looks for a person's
    best anchors, and so picks poor ones outside. In a scene with nobody it skips the regions.

    Here the regions compete for boxes as people do, and what they win is left out. So is
    background of which they cover more than the assigner's ``ignore_iof_thr``.
    """

    def __init__(self, assigner: Any) -> None:
        self.assigner = assigner
        self.max_cover = getattr(assigner, "ignore_iof_thr", 0.5)

    def assign(
        self,
        candidates: InstanceData,
        people: InstanceData,
        ignored: InstanceData | None = None,
        **options: Any,
    ) -> Any:
        """Return the ``AssignResult``, whose ``gt_inds`` are -1 for boxes that are left out."""
        if not ignored or self.max_cover <= 0:
            return self.assigner.assign(candidates, people, **options)
        regions = get_box_tensor(ignored.bboxes)
        # People come last, since a later box takes the best anchor that two have in common.
        everything = InstanceData(
            bboxes=torch.cat([regions, get_box_tensor(people.bboxes)]),
            labels=torch.cat([people.labels.new_full((len(regions),), -1), people.labels]),
        )
        result = self.assigner.assign(candidates, everything, **options)
        cover = bbox_overlaps(get_box_tensor(candidates.priors), regions, mode="iof").amax(1)
        background = (result.gt_inds == 0) & (cover <= self.max_cover)
        matches = result.gt_inds - len(regions)
        result.gt_inds = matches.masked_fill(matches <= 0, -1).masked_fill(background, 0)
        result.num_gts = len(people)
        return result

    def assign_batch(
        self,
        boxes: Tensor,
        real: Tensor,
        people: Sequence[InstanceData],
        ignored: Sequence[InstanceData | None],
    ) -> Tensor:
        """Return the ``gt_inds`` of (B, N, 4) boxes. Those that are not ``real`` are left out."""
        matches = torch.full_like(real, -1, dtype=torch.long)
        if not _is_plain(self.assigner):
            for image, (own, regions) in enumerate(zip(people, ignored, strict=True)):
                candidates = InstanceData(priors=boxes[image][real[image]])
                matches[image][real[image]] = self.assign(candidates, own, regions).gt_inds
            return matches
        truths = [get_box_tensor(own.bboxes) for own in people]
        regions = [
            get_box_tensor(own.bboxes) if own and self.max_cover > 0 else truths[0][:0]
            for own in ignored
        ]
        pairs = boxes.shape[1] * (max(map(len, truths)) + max(map(len, regions)))
        if not pairs:
            return matches.masked_fill(real, 0)
        together = max(1, _OVERLAPS_AT_ONCE // pairs)
        for part in (slice(start, start + together) for start in range(0, len(boxes), together)):
            matches[part] = self._assign_padded(
                boxes[part], real[part], truths[part], regions[part]
            )
        return matches.masked_fill(~real, -1)

    def _assign_padded(
        self, boxes: Tensor, real: Tensor, people: list[Tensor], ignored: list[Tensor]
    ) -> Tensor:
        (truths, is_person), (regions, is_region) = padded(people), padded(ignored)
        targets, is_target = torch.cat([regions, truths], 1), torch.cat([is_region, is_person], 1)
        if not targets.shape[1]:
            return torch.zeros_like(real, dtype=torch.long)
        overlaps = bbox_overlaps(targets, boxes)
        overlaps.masked_fill_(~(is_target[:, :, None] & real[:, None]), -1)
        matches = _by_max_iou(self.assigner, overlaps)
        if not (skipped := regions.shape[1]):
            return matches
        cover = bbox_overlaps(boxes, regions, mode="iof").amax(2)  # padding covers nothing
        background = (matches == 0) & (cover <= self.max_cover)
        return (matches - skipped).masked_fill(matches <= skipped, -1).masked_fill(background, 0)


def _is_plain(assigner: Any) -> bool:
    """Tell whether ``_by_max_iou`` gives this assigner's result."""
    return (
        type(assigner) is MaxIoUAssigner
        and type(assigner.iou_calculator) is BboxOverlaps2D
        and isinstance(assigner.neg_iou_thr, float)
        and assigner.gt_max_assign_all
        and getattr(assigner, "perm_repeat_gt_cfg", None) is None
    )


def _by_max_iou(assigner: Any, overlaps: Tensor) -> Tensor:
    """Match by (B, targets, boxes) overlaps, which are -1 for padding."""
    best, nearest = overlaps.max(1)
    matches = torch.where(best >= assigner.pos_iou_thr, nearest + 1, -1)
    matches = matches.masked_fill((best < assigner.neg_iou_thr) & (matches < 0), 0)
    if not assigner.match_low_quality:
        return matches
    highest = overlaps.amax(2, keepdim=True)
    is_best = (overlaps == highest) & (highest >= max(assigner.min_pos_iou, 0))
    numbers = torch.arange(1, overlaps.shape[1] + 1, device=overlaps.device, dtype=torch.int)
    last = (is_best * numbers[:, None]).amax(1)
    return torch.where(last > 0, last, matches)
