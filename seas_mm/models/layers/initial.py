"""Initial values of the layers that pretrained weights do not fill."""

from functools import partial
from typing import Any, TypeVar

from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm

from seas_mm.errors import InputError

Layer = TypeVar("Layer", bound=nn.Module)

SCHEMES = ("xavier", "small", "small_unit_norms")
_RULES: dict[str, Any] = {
    "xavier": nn.init.xavier_uniform_,
    "fan_out": partial(nn.init.kaiming_uniform_, mode="fan_out", nonlinearity="relu"),
    "fan_in": partial(nn.init.kaiming_uniform_, mode="fan_in", nonlinearity="relu"),
    "small": partial(nn.init.normal_, std=0.01),
    "ones": nn.init.ones_,
}


def starts_as(rule: str, layer: Layer) -> Layer:
    """Mark a layer as an exception to the ``xavier`` scheme."""
    vars(layer)["initial_rule"] = rule
    return layer


def initialise(module: nn.Module, scheme: str, keep: nn.Module) -> None:
    """Set the layers of ``module``, but for those in ``keep``.

    ``xavier`` is the paper's scheme for CUHK-SYSU. ``small``, its scheme for PRW, draws weights
    and norm scales from N(0, 0.01); ``small_unit_norms`` leaves the scales at 1.
    """
    if scheme not in SCHEMES:
        raise InputError(f"weight_init is {scheme!r}; choose one of {', '.join(SCHEMES)}")
    kept = set(keep.modules())
    for layer in module.modules():
        if layer in kept:
            continue
        if isinstance(layer, nn.Linear | nn.Conv2d):
            rule = getattr(layer, "initial_rule", "xavier") if scheme == "xavier" else "small"
        elif isinstance(layer, _BatchNorm | nn.LayerNorm):
            rule = "small" if scheme == "small" else "ones"
        else:
            continue
        if layer.weight is not None:
            _RULES[rule](layer.weight)
        if layer.bias is not None:
            nn.init.zeros_(layer.bias)
