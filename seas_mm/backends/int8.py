"""ConvNeXt's MLPs in 8-bit integers, for inference on x86 CPUs."""

from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from seas_mm.backends.cpu.convnext_block import FusedBlock, Layer
from seas_mm.compat.cpu import can_fuse

_TRAILER = 8  # a packed row ends in two floats: its step and its minimum


class Int8Linear:
    """A linear layer that rounds each output's weights, and each row of input, to its own scale.

    So it needs no calibration, and a row's result does not depend on the other rows.
    """

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        weight, self._bias = weight.detach(), bias.detach()
        self._source = weight
        self._steps = (weight.abs().amax(1) / 127).clamp(min=torch.finfo(weight.dtype).tiny)
        levels = (weight / self._steps[:, None]).round()
        self._sums = levels.sum(1) * self._steps
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        padded = functional.pad(levels, (0, _TRAILER)).to(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(padded, None)

    def __call__(self, x: Tensor) -> Tensor:
        # This op finds each row's range and rounds it in one pass; plain ops would take four.
        rows = torch.ops.quantized.embedding_bag_byte_prepack(x.flatten(0, -2))
        trailers = rows[:, -_TRAILER:].clone(memory_format=torch.contiguous_format)
        steps, minima = trailers.view(x.dtype).split(1, dim=1)
        weights = self._weight, self._steps, self._zeros
        y = torch.ops.onednn.qlinear_pointwise(
            rows, 1.0, 0, *weights, None, 1.0, 0, x.dtype, "none", [], ""
        )
        torch.addcmul(self._bias, y, steps, out=y).addcmul_(minima, self._sums)
        return y.unflatten(0, x.shape[:-1])

    def __reduce__(self) -> tuple[Any, ...]:
        # oneDNN's packed weights can be neither copied nor pickled.
        return Int8Linear, (self._source, self._bias)


class Int8Block(FusedBlock):
    """Runs on an int8 copy of the weights that the MLP had when it was taken over."""

    route = "int8"
    _rounded: list[Int8Linear]

    @classmethod
    def take_over(cls, layer: Any) -> None:
        super().take_over(layer)
        linears = layer.pointwise_conv1, layer.pointwise_conv2
        layer._rounded = [Int8Linear(linear.weight, linear.bias) for linear in linears]

    def _mlp(self, rows: int | None) -> tuple[Layer, Layer]:
        expand, contract = self._rounded
        return lambda x: torch.ops.aten.gelu_(expand(x)), contract


@cache
def has_int8() -> bool:
    """Tell whether ``Int8Linear`` is right here. Without VNNI, a CPU's sums overflow silently."""
    if not can_fuse(torch.float32):
        return False
    x = torch.ones(16, 64).index_fill(1, torch.tensor(0), 0)
    try:
        sums = Int8Linear(torch.ones(64, 64), torch.zeros(64))(x)
    except (AttributeError, RuntimeError):  # this torch lacks the ops, or their arguments
        return False
    return torch.allclose(sums, torch.tensor(63.0))
