"""The Online Instance Matching loss."""

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from seas_mm.models.batches import partition
from seas_mm.models.losses.memory import UNLABELLED, OIMMemory


@MODELS.register_module()
class OIMLoss(nn.Module):
    """Cross entropy of the labelled people over the table and the queue (Xiao et al., CVPR 2017).

    Args:
        scale: what cosines are multiplied by to become logits.
    """

    def __init__(self, scale: float = 30.0, loss_weight: float = 1.0) -> None:
        super().__init__()
        self.scale = scale
        self.loss_weight = loss_weight

    def forward(self, vectors: Tensor, identities: Tensor, memory: OIMMemory) -> Tensor:
        """Return the loss of people's unit vectors, (N, D), and table rows, (N,), -1 if unknown."""
        known, unknown = partition(identities != UNLABELLED)
        labelled, rows = vectors[known], identities[known]
        if not len(rows):
            return labelled.sum()  # a zero that stays on the graph
        logits = self.scale * labelled @ torch.cat([memory.table, memory.queue]).T
        extra = self.extra_term(labelled, rows, vectors[unknown].detach(), memory.table)
        return self.loss_weight * (functional.cross_entropy(logits, rows) + extra)

    def extra_term(
        self, labelled: Tensor, rows: Tensor, strangers: Tensor, table: Tensor
    ) -> Tensor | float:
        """Return what a subclass adds, for a batch with somebody labelled."""
        return 0.0
