"""Build a model without drawing the weights that a checkpoint is about to replace."""

from collections.abc import Callable
from typing import Any

from torch import nn
from torch.overrides import TorchFunctionMode

_DRAWS = ("uniform_", "normal_", "kaiming_uniform_", "kaiming_normal_", "trunc_normal_")


class BlankWeights(TorchFunctionMode):
    """Parameters start at zero. Other tensors are drawn as ever, as a file may not hold them."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        target = args[0] if args else kwargs.get("tensor")
        if isinstance(target, nn.Parameter) and getattr(func, "__name__", "") in _DRAWS:
            target.detach().zero_()
            return target
        return func(*args, **kwargs)
