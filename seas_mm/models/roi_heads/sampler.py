"""Choose the boxes that a head trains on."""

from typing import NamedTuple

import torch
from mmdet.registry import TASK_UTILS
from mmdet.structures import SampleList
from torch import Tensor

from seas_mm.models.assigner import IgnoringAssigner
from seas_mm.models.batches import padded, take
from seas_mm.models.losses.memory import BACKGROUND


class Samples(NamedTuple):
    """One image's training boxes, people first."""

    boxes: Tensor
    identities: Tensor
    """A table row, -1 for an unlabelled person or -2 for background."""
    true_boxes: Tensor
    """The true box of each person among the samples."""


@TASK_UTILS.register_module()
class BalancedSampler:
    """Draw as many people as background boxes, ``num`` in all at most; none from an empty scene.

    Args:
        fill: make up ``num`` with background where people are few, as Faster R-CNN does.
    """

    def __init__(self, assigner: dict, num: int = 128, fill: bool = False) -> None:
        self.assigner = IgnoringAssigner(TASK_UTILS.build(assigner))
        self.fill = fill
        self.num = num

    def __call__(self, candidates: list[Tensor], scenes: SampleList) -> list[Samples]:
        """Draw from each image's candidates and true boxes."""
        truths = [scene.gt_instances for scene in scenes]
        proposed, is_proposed = padded(candidates)
        true_boxes, is_true = padded([truth.bboxes for truth in truths])
        boxes, real = torch.cat([proposed, true_boxes], 1), torch.cat([is_proposed, is_true], 1)
        ignored = [scene.get("ignored_instances") for scene in scenes]
        matches = self.assigner.assign_batch(boxes, real, truths, ignored)
        # A true box stands for itself, even inside an ignored region.
        matches[:, proposed.shape[1] :] = torch.where(is_true, is_true.cumsum(1), -1)
        people, is_person = shuffled_rows(matches > 0, self.num // 2)
        background, is_background = shuffled_rows(matches == 0, self.num)
        matched = matches.gather(1, people) - 1
        on_people, on_background = take(boxes, people), take(boxes, background)
        found = torch.stack([is_person.sum(1), is_background.sum(1)], 1).tolist()
        samples = []
        for image, truth in enumerate(truths):
            positives, negatives = self._counts(*found[image])
            own = matched[image, :positives]
            drawn = on_people[image, :positives], on_background[image, :negatives]
            identities = truth.labels[own], truth.labels.new_full((negatives,), BACKGROUND)
            samples.append(Samples(torch.cat(drawn), torch.cat(identities), truth.bboxes[own]))
        return samples

    def _counts(self, people: int, background: int) -> tuple[int, int]:
        if self.fill:
            return people, min(background, self.num - people)
        return min(people, background), min(people, background)


def shuffled_rows(wanted: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """Draw up to ``most`` of each image's (B, N) wanted rows. Return them, and which are real."""
    lots = torch.rand(wanted.shape, device=wanted.device).masked_fill(~wanted, -1)
    lots, rows = lots.topk(min(most, wanted.shape[1]))
    return rows, lots >= 0
