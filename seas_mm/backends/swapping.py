"""Swap twins into a model when a run starts."""

import os
import warnings
from collections.abc import Callable

from torch import nn

from seas_mm.backends.cpu import TWINS
from seas_mm.backends.twin import Twin, stays_plain
from seas_mm.backends.vetting import Vetter
from seas_mm.errors import InputError

SWITCH = "SEAS_PLAIN"
ROUTES = tuple(twin.route for twin in TWINS)


def use_twins(
    model: nn.Module, training: bool, warn: Callable[[str], object] = warnings.warn
) -> list[str]:
    """Swap twins into a model on the CPU, and return the routes that it now has.

    ``SEAS_PLAIN=1`` in the environment keeps every layer plain, and a list of routes, such as
    ``SEAS_PLAIN=depthwise,roi_align``, leaves out only those.

    Args:
        training: whether to add the twins that only speed up gradients.
        warn: is told once of each reason for which a layer stays plain.
    """
    unwanted = _switched_off()
    if any(weight.device.type != "cpu" for weight in model.parameters()):
        return []
    for twin in TWINS:
        if twin.route not in unwanted and (training or not twin.only_for_training):
            for reason in _swap(model, twin):
                warn(stays_plain(twin, reason))
    return sorted({layer.route for layer in model.modules() if isinstance(layer, Twin)})


def _swap(model: nn.Module, twin: type[Twin]) -> list[str]:
    vetter, reasons = Vetter(twin), set()
    # An exact match: a subclass is somebody's own layer, or a twin already.
    for layer in [layer for layer in twin.candidates(model) if type(layer) is twin.plain]:
        if reason := vetter.objection(layer):
            reasons.add(reason)
        else:
            twin.take_over(layer)
    return sorted(reasons)


def _switched_off() -> list[str]:
    setting = os.environ.get(SWITCH, "")
    if setting in ("", "0", "1"):
        return list(ROUTES) if setting == "1" else []
    routes = [route.strip() for route in setting.split(",")]
    if not set(routes) <= set(ROUTES):
        raise InputError(f"{SWITCH} is {setting!r}; set it to 1, or to some of {','.join(ROUTES)}")
    return routes
