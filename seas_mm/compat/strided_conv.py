"""Keep training on a CPU away from a oneDNN kernel that corrupts memory.

For the weight gradient of a strided 1x1 convolution, oneDNN copies the places that are read to a
buffer. With a channels-last input of fewer channels than a vector holds, it writes past that
buffer, and the process crashes, hangs or gets a wrong gradient. It uses the buffer only if the
stride divides both sides of the map.
"""

import torch
from torch import Tensor, nn

# Four times AVX-512's vector. Wider layers are sound, and the guard would nearly double their time.
_SAFE_WIDTH = 64


def guard_strided_convolutions(model: nn.Module) -> None:
    """Guard every narrow, strided 1x1 convolution. No result or state-dict key changes."""
    for layer in model.modules():
        if _is_at_risk(layer) and _avoid_buffer not in layer._forward_pre_hooks.values():
            layer.register_forward_pre_hook(_avoid_buffer)


def _is_at_risk(layer: nn.Module) -> bool:
    return (
        isinstance(layer, nn.Conv2d)
        and layer.in_channels < _SAFE_WIDTH
        and layer.kernel_size == (1, 1)
        and layer.stride != (1, 1)
        and layer.padding in ((0, 0), "valid")
    )


def _avoid_buffer(layer: nn.Conv2d, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...] | None:
    if not (inputs and inputs[0].device.type == "cpu" and torch.is_grad_enabled()):
        return None
    x, *others = inputs
    if type(layer).forward is not nn.Conv2d.forward:  # a subclass may read every place
        return x.contiguous(), *others
    # No output reads the last rows and columns, and without them the stride does not divide.
    height, width = (
        side - (side - 1) % stride for side, stride in zip(x.shape[-2:], layer.stride, strict=True)
    )
    return x[..., :height, :width], *others
