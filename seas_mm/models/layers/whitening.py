"""Whitening by running statistics."""

import torch
from torch import Tensor, nn


class RunningWhitening(nn.Module):
    """Centres (N, D) vectors, and shrinks them along the directions of the changes it has seen.

    Like a batch norm's, its statistics follow the training data and take no gradient.

    Args:
        span: about how many of the latest vectors count.
        shrinkage: the share of the changes' mean variance that is added in every direction.
    """

    count: Tensor
    mean: Tensor
    scatter: Tensor
    matrix: Tensor

    def __init__(self, dims: int, span: int = 10000, shrinkage: float = 0.2) -> None:
        super().__init__()
        self.span, self.shrinkage = span, shrinkage
        self.register_buffer("count", torch.zeros(1))
        self.register_buffer("mean", torch.zeros(dims))
        self.register_buffer("scatter", torch.zeros(dims, dims))
        self.register_buffer("matrix", torch.eye(dims))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) @ self.matrix

    def update(self, vectors: Tensor, changes: Tensor) -> None:
        """Take in vectors, and differences between vectors that should be equal."""
        if not len(vectors):
            return
        kept = (1 - 1 / self.span) ** len(vectors)
        self.count.mul_(kept).add_(len(vectors))
        self.mean.lerp_(vectors.mean(0), len(vectors) / self.count)
        self.scatter.mul_(kept).add_(changes.T @ changes)
        unit = torch.eye(len(self.mean), device=vectors.device, dtype=vectors.dtype)
        covariance = self.scatter / self.scatter.diagonal().mean().clamp(min=1e-12)
        # Unlike eigenvectors, this factor has no arbitrary signs, so EMAHook can average it.
        lower = torch.linalg.cholesky_ex(covariance + self.shrinkage * unit).L
        self.matrix.copy_(torch.linalg.solve_triangular(lower.T, unit, upper=True))
