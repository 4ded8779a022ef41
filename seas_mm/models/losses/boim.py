"""The Bidirectional Online Instance Matching loss."""

import torch
from mmdet.registry import MODELS
from torch import Tensor

from seas_mm.models.losses.memory import UNLABELLED
from seas_mm.models.losses.oim import OIMLoss


@MODELS.register_module()
class BOIMLoss(OIMLoss):
    """OIM's cross entropy plus a batch-hard triplet loss.

    Args:
        table_negatives: take negatives from the whole table, as in the paper's Eq. 5, and not
            only from the rows of the batch's identities.
    """

    def __init__(
        self,
        margin: float = 0.35,
        scale: float = 30.0,
        table_negatives: bool = False,
        loss_weight: float = 1.0,
    ) -> None:
        super().__init__(scale, loss_weight)
        self.margin = margin
        self.table_negatives = table_negatives

    def extra_term(
        self, labelled: Tensor, rows: Tensor, strangers: Tensor, table: Tensor
    ) -> Tensor:
        present = rows.unique()
        anchors = torch.cat([labelled, table[present]])
        anchor_rows = torch.cat([rows, present])
        stranger_rows = rows.new_full((len(strangers),), UNLABELLED)
        if self.table_negatives:
            # The rows that are present come twice, which moves no minimum or maximum.
            strangers = torch.cat([strangers, table])
            stranger_rows = torch.cat([stranger_rows, torch.arange(len(table), device=rows.device)])
        similarity = anchors @ torch.cat([anchors, strangers]).T
        candidate_rows = torch.cat([anchor_rows, stranger_rows])
        same = anchor_rows[:, None] == candidate_rows
        positive = similarity.masked_fill(~same, torch.inf).min(1).values
        negative = similarity.masked_fill(same, -torch.inf).max(1).values
        return (self.margin - positive + negative).relu().mean()
