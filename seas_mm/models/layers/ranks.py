"""Differentiable exchanges between training processes. With one process they do nothing."""

from typing import Any

import torch
from mmengine.dist import get_dist_info, get_world_size
from torch import Tensor, distributed


def sum_over_ranks(x: Tensor) -> Tensor:
    """Return the sum of every rank's ``x``."""
    return _Sum.apply(x) if get_world_size() > 1 else x


def gather_rows(x: Tensor) -> Tensor:
    """Join every rank's rows, of any number, in rank order.

    All ranks must go on to compute the same function of the result.
    """
    return _Gather.apply(x) if get_world_size() > 1 else x


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        total = x.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        return _Sum.forward(ctx, gradients[0])


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        rank, ranks = get_dist_info()
        counts = torch.zeros(ranks, dtype=torch.long, device=x.device)
        counts[rank] = len(x)
        distributed.all_reduce(counts)
        sizes = counts.tolist()
        padded = x.new_zeros(max(*sizes, 1), *x.shape[1:])
        padded[: len(x)] = x
        parts = [torch.empty_like(padded) for _ in sizes]
        distributed.all_gather(parts, padded)
        ctx.own_rows = slice(sum(sizes[:rank]), sum(sizes[: rank + 1]))
        return torch.cat([part[:size] for part, size in zip(parts, sizes, strict=True)])

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        # Every rank holds the same gradient, so their sum needs no exchange.
        return gradients[0][ctx.own_rows] * get_world_size()
