"""All strip encoders of one map in one pass, for a faster gradient.

An encoder takes three maxima, whose gradients are zero nearly everywhere. Here the winners are
found without gradient and then read, for all strips at once, so autograd never sees a gated map.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from mmcv.cnn.bricks import DropPath
from torch import Tensor, nn
from torch.nn import functional

from seas_mm.backends.twin import Twin
from seas_mm.compat.cpu import autocast_dtype
from seas_mm.models.layers.norm import BatchNorm
from seas_mm.models.necks.embeddings import MultiGranularityEmbedding, StripEncoder


class StripsTogether(Twin, MultiGranularityEmbedding):
    route = "strips"
    plain = MultiGranularityEmbedding
    parts = (
        *(nn.ModuleList, StripEncoder, nn.Sequential),
        *(nn.Linear, nn.ReLU, nn.Conv2d, BatchNorm, DropPath),
    )
    mirrors: ClassVar = {
        MultiGranularityEmbedding: "fa437c95",
        StripEncoder: "4235ad26",
    }
    only_for_training = True

    def takes(self, x: Tensor) -> bool:
        # An empty x counts: ranks on different routes would exchange gradients in different orders.
        return x.requires_grad and torch.is_grad_enabled() and autocast_dtype() is None

    def fast(self, features: Tensor) -> Tensor:
        encoders, rows = zip(*self.strips(features.shape[2]), strict=True)
        return torch.cat(_encode_together(encoders, rows, features.permute(0, 2, 3, 1)), dim=1)

    def examples(self) -> list[tuple[Any, ...]]:
        shape = 3, self.in_channels, 2 * len(list(self.strips(0))) + 1, 4
        return [(torch.randn(shape, dtype=torch.float64, requires_grad=True),)]


def _encode_together(encoders: Sequence[Any], rows: Sequence[slice], maps: Tensor) -> list[Tensor]:
    """Return what each ``StripEncoder`` makes of its ``rows`` of the (N, H, W, C) maps."""
    width = maps.shape[2]
    x = maps.flatten(1, 2)
    spans = [slice(part.start * width, part.stop * width) for part in rows]
    strips = [x.detach()[:, span] for span in spans]
    starts = torch.tensor([span.start for span in spans])[:, None]

    averages = x.new_zeros(len(spans), x.shape[1])
    for average, span in zip(averages, spans, strict=True):
        average[span] = 1 / (span.stop - span.start)
    peaks = torch.stack([_best_places(strip) for strip in strips], dim=1) + starts
    summaries = torch.stack([averages.expand(len(x), -1, -1) @ x, x.gather(1, peaks)], dim=2)
    channel_gates = [
        encoder.channel_gate(summary).sum(1).sigmoid()
        for encoder, summary in zip(encoders, summaries.unbind(1), strict=True)
    ]

    gated = [s * gate.detach()[:, None] for s, gate in zip(strips, channel_gates, strict=True)]
    channels = torch.zeros(len(x), len(spans), x.shape[1], dtype=torch.long)
    for number, (span, strip) in enumerate(zip(spans, gated, strict=True)):
        channels[:, number, span] = strip.max(2).indices
    gates = torch.stack(channel_gates, dim=1)
    maxima = x.gather(2, channels.mT).mT * gates.gather(2, channels)
    planes = torch.stack([gates @ x.mT / x.shape[2], maxima], dim=2)
    place_gates = [
        _convolve(encoder.spatial_gate, own[:, :, span].unflatten(2, (-1, width))).sigmoid()
        for encoder, own, span in zip(encoders, planes.unbind(1), spans, strict=True)
    ]

    winners = [
        _best_places(strip.mul_(gate.detach()[:, :, None]))
        for strip, gate in zip(gated, place_gates, strict=True)
    ]
    pooled = x.gather(1, torch.stack(winners, dim=1) + starts) * gates
    return [
        encoder.project(values * gate.gather(1, places))
        for encoder, values, gate, places in zip(
            encoders, pooled.unbind(1), place_gates, winners, strict=True
        )
    ]


def _best_places(strip: Tensor) -> Tensor:
    """Return the argmax over the places of (N, P, C). Pooling vectorises, and argmax does not."""
    image = strip[:, :, None].permute(0, 3, 1, 2)
    return functional.max_pool2d(image, image.shape[2:], return_indices=True)[1].flatten(1)


def _convolve(layer: nn.Conv2d, planes: Tensor) -> Tensor:
    """Return a one-channel convolution as (N, H * W). On such small maps its matrix is faster."""
    height, width = planes.shape[2:]
    down, across = (
        side - 1 - kernel // 2
        for side, kernel in zip((height, width), layer.kernel_size, strict=True)
    )
    shifts = functional.pad(layer.weight[0], (across, across, down, down))
    matrix = shifts.unfold(1, height, 1).unfold(2, width, 1).flip(1, 2).permute(1, 2, 0, 3, 4)
    return functional.linear(planes.flatten(1), matrix.reshape(height * width, -1), layer.bias)
