"""ConvNeXt's first convolutions, kept out of autocast."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from seas_mm.backends.cpu.convnext_block import MIN_BF16_WIDTH
from seas_mm.backends.twin import Twin
from seas_mm.compat.cpu import autocast_dtype
from seas_mm.models.backbones.convnext import PatchConv
from seas_mm.models.layers.precision import full_precision, widen


class NarrowConv(Twin, PatchConv):
    """Gains no speed: it keeps bfloat16 close to the exact model."""

    route = "narrow_float32"
    plain = PatchConv

    @classmethod
    def candidates(cls, model: nn.Module) -> Iterator[nn.Module]:
        for layer in model.modules():
            if isinstance(layer, PatchConv) and layer.out_channels < MIN_BF16_WIDTH:
                yield layer

    def takes(self, x: Tensor) -> bool:
        return autocast_dtype() is not None

    def fast(self, x: Tensor) -> Tensor:
        with full_precision(x):
            return self.plain.forward(self, widen(x))

    def examples(self) -> list[tuple[Any, ...]]:
        return [(torch.randn(1, self.in_channels, *self.kernel_size),)]
