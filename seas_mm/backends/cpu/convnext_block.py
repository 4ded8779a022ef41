"""ConvNeXt's block where no gradient is needed: in inference, and in frozen stages."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import torch
from mmcv.cnn.bricks import DropPath
from torch import Tensor, nn

from seas_mm.backends.twin import Twin, plain_class
from seas_mm.compat import cpu
from seas_mm.models.backbones.convnext_block import ConvNeXtBlock
from seas_mm.models.layers.precision import full_precision, widen

Layer = Callable[[Tensor], Tensor]
# Narrower layers come first, so their rounding errors grow, and they gain little.
MIN_BF16_WIDTH = 256
_HIDDEN_AT_ONCE = 1 << 22
_MEMORY_BOUND_WIDTH = 128  # up to here, smaller parts gain more by the cache than they cost


def blocks_of(model: nn.Module) -> list[Any]:
    """Return the model's ConvNeXt blocks, plain or twin, but none of a user's subclass."""
    return [layer for layer in model.modules() if plain_class(layer) is ConvNeXtBlock]


class FusedBlock(Twin, ConvNeXtBlock):
    """Under autocast only a wide MLP's products are rounded."""

    route = "fused_mlp"
    plain = ConvNeXtBlock
    parts = (nn.Conv2d, nn.LayerNorm, nn.Linear, nn.GELU, DropPath, nn.Identity)
    mirrors: ClassVar = {ConvNeXtBlock: "cf5debe5"}

    @classmethod
    def candidates(cls, model: nn.Module) -> Iterable[nn.Module]:
        return blocks_of(model) if cpu.can_fuse(torch.float32) else ()

    def takes(self, x: Tensor) -> bool:
        learning = torch.is_grad_enabled() and any(t.requires_grad for t in (x, *self.parameters()))
        dropping = self.drop_path.training and getattr(self.drop_path, "drop_prob", 0) > 0
        return len(x) > 0 and not (learning or dropping) and cpu.can_fuse(self._dtype())

    def fast(self, x: Tensor, pool: bool = False) -> Tensor:
        at_once = _HIDDEN_AT_ONCE // (4 if len(self.gamma) <= _MEMORY_BOUND_WIDTH else 1)
        parts = -(-x.numel() * 4 // at_once)
        first, second = self._mlp(x[:, 0].numel() // parts if parts > 1 else None)
        with full_precision(x):
            return self._in_parts(widen(x), first, second, pool, parts)

    def examples(self) -> list[tuple[Any, ...]]:
        x = torch.randn(2, len(self.gamma), 3, 2)
        return [(x, False), (x, True)]

    def _dtype(self) -> torch.dtype:
        rounded = cpu.autocast_dtype() if len(self.gamma) >= MIN_BF16_WIDTH else None
        return rounded or self.gamma.dtype

    def _mlp(self, rows: int | None) -> tuple[Layer, Layer]:
        """Return the MLP's first layer with its GELU, and its second. See ``prepared_linear``."""
        dtype = self._dtype()
        # Preparing them anew costs about 1%, and no copy outlives a change of the weights.
        first, second = (
            cpu.prepared_linear(layer.weight.to(dtype), layer.bias.to(dtype), gelu, rows)
            for layer, gelu in ((self.pointwise_conv1, True), (self.pointwise_conv2, False))
        )
        return first, second

    def _in_parts(self, x: Tensor, first: Layer, second: Layer, pool: bool, parts: int) -> Tensor:
        """Run the MLP on a few thousand places at a time, so that its hidden layer stays cached."""
        count, channels, height, width = x.shape
        places = height * width if pool else 1  # for each row of the result
        mixed, rows = (
            part.permute(0, 2, 3, 1).reshape(-1, places, channels)
            for part in (self.depthwise_conv(x), x)
        )
        # A fresh map would cost a page fault for every 4 KB.
        result = torch.empty_like(rows[:, 0]) if pool else mixed[:, 0]
        for source, residual, target in zip(
            *(t.chunk(parts) for t in (mixed, rows, result)), strict=True
        ):
            hidden = first(self.norm(source))
            hidden, residual = (t.mean(1) if pool else t[:, 0] for t in (hidden, residual))
            torch.addcmul(residual, second(hidden), self.gamma, out=target)
            del hidden  # so that the next part gets the same memory
        grid = (1, 1) if pool else (height, width)
        return result.view(count, *grid, channels).permute(0, 3, 1, 2)
