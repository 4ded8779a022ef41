"""The Background Noise Reduction loss."""

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn
from torchvision.ops import sigmoid_focal_loss

from seas_mm.errors import InputError
from seas_mm.models.layers.norm import BatchNorm
from seas_mm.models.layers.ranks import gather_rows


class RunningStandardiser(nn.Module):
    """Standardise (N, 1) by running statistics of all ranks, moved before use, without gradient."""

    mean: Tensor
    var: Tensor
    started: Tensor

    def __init__(self, momentum: float = 0.1) -> None:
        super().__init__()
        self.momentum = momentum
        self.register_buffer("mean", torch.zeros(1))
        self.register_buffer("var", torch.ones(1))
        self.register_buffer("started", torch.tensor(False))

    def forward(self, x: Tensor) -> Tensor:
        if self.training and len(batch := gather_rows(x.detach())) > 1:
            step = self.mean.new_ones(1).masked_fill(self.started, self.momentum)
            self.mean.lerp_(batch.mean(0), step)
            self.var.lerp_(batch.var(0), step)
            self.started.fill_(True)
        return (x - self.mean) * torch.rsqrt(self.var + 1e-5)


@MODELS.register_module()
class BNRLoss(nn.Module):
    """Make people's embeddings long and the background's short.

    Args:
        norm: how lengths become logits: ``running``, ``batch`` (the paper's Eq. 1) or ``none``.
        gamma: the focal exponent; 0 gives the plain cross entropy of Eq. 2.
    """

    def __init__(self, norm: str = "running", gamma: float = 2.0, loss_weight: float = 1.0) -> None:
        super().__init__()
        norms = {"running": RunningStandardiser(), "batch": BatchNorm(1), "none": nn.Identity()}
        if norm not in norms:
            raise InputError(f"BNRLoss's norm is {norm!r}; choose one of {', '.join(norms)}")
        self.norm = norms[norm]
        self.gamma = gamma
        self.loss_weight = loss_weight

    def forward(self, embeddings: Tensor, is_person: Tensor) -> Tensor:
        """Return the mean over all ranks' samples."""
        logits = self.norm(embeddings.norm(dim=1, keepdim=True)).squeeze(1)
        targets = is_person.to(logits.dtype)
        losses = gather_rows(sigmoid_focal_loss(logits, targets, alpha=-1, gamma=self.gamma))
        return self.loss_weight * losses.sum() / max(len(losses), 1)
