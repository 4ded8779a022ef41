"""A twin is a subclass of a plain layer that computes the same another way."""

import warnings
from collections.abc import Iterable
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.modules import module as torch_module


class Twin(nn.Module):
    """Put first among a twin's bases, before the plain class.

    A layer becomes its twin by a change of class alone, so its weights, their names and the
    optimiser's hold on them stay. Every call that the twin does not take runs the plain forward.
    """

    route: ClassVar[str]
    """The twin's name in logs and in ``SEAS_PLAIN``."""
    plain: ClassVar[type[nn.Module]]
    parts: ClassVar[tuple[type[nn.Module], ...]] = ()
    """The classes that the plain layer is built of. Any other child keeps the twin out."""
    mirrors: ClassVar[dict[type[nn.Module], str]] = {}
    """Our classes whose ``forward`` the twin stands in for, each with the digest of that code."""
    only_for_training: ClassVar[bool] = False

    _vetted: list[Any]

    @classmethod
    def candidates(cls, model: nn.Module) -> Iterable[nn.Module]:
        """Return the layers that would gain from this twin on this machine."""
        return model.modules()

    def takes(self, x: Tensor) -> bool:
        """Tell whether ``fast`` suits a call whose first input, on the CPU, is ``x``."""
        return True

    def fast(self, *inputs: Any, **options: Any) -> Tensor:
        raise NotImplementedError

    def examples(self) -> list[tuple[Any, ...]]:
        """Return small random inputs for ``fast``; gradients are compared if one needs them."""
        raise NotImplementedError

    def forward(self, *inputs: Any, **options: Any) -> Tensor:
        on_cpu = inputs and inputs[0].device.type == "cpu" and not torch.jit.is_tracing()
        if on_cpu and self.takes(inputs[0]):
            if self._vetted == self._make_up() and not is_hooked(self):
                return self.fast(*inputs, **options)
            reason = "it was hooked or changed after the start"
            warnings.warn(stays_plain(type(self), reason), stacklevel=1)
        return super().forward(*inputs, **options)

    @classmethod
    def take_over(cls, layer: Any) -> None:
        """Turn a layer into this twin, for as long as its code and children stay as they are."""
        layer.__class__ = cls
        layer._vetted = layer._make_up()

    def _make_up(self) -> list[Any]:
        kinds = (plain_class(layer) for layer in self.modules())
        return [(kind, kind.forward) for kind in kinds]


def plain_class(layer: nn.Module) -> type[nn.Module]:
    return layer.plain if isinstance(layer, Twin) else type(layer)


def is_hooked(layer: nn.Module) -> bool:
    """Tell whether a call of the layer, or of one inside it, runs more than its class's forward."""
    return bool(
        torch_module._global_forward_hooks
        or torch_module._global_forward_pre_hooks
        or torch_module._global_backward_hooks
        or torch_module._global_backward_pre_hooks
    ) or any(
        part._forward_hooks
        or part._forward_pre_hooks
        or part._backward_hooks
        or part._backward_pre_hooks
        or "forward" in vars(part)
        for part in layer.modules()
    )


def stays_plain(twin: type[Twin], reason: str) -> str:
    return f"{twin.plain.__name__} runs as written, without its twin {twin.route!r}: {reason}."
