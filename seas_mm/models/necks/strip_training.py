"""All strip encoders of one map in one pass, for a faster gradient on CPUs.

An encoder takes three maxima, whose gradients are zero nearly everywhere. Here the winners are
found without gradient and then read, for all strips at once, so autograd never sees a gated map.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def encode_together(encoders: Sequence[Any], rows: Sequence[range], maps: Tensor) -> list[Tensor]:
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
