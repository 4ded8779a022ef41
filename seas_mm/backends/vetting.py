"""Decide whether a twin may stand in for a layer, so that no change to the model goes unseen.

A digest notices every edit of a mirrored ``forward``, even a ``print``. A probe notices what
lies outside that code: helper functions, the children's settings and torch's own kernels.
"""

import hashlib
import inspect
from copy import deepcopy
from functools import cache
from types import CodeType
from typing import Any

import torch
from torch import Tensor, nn

from seas_mm.backends.twin import Twin, is_hooked, plain_class

_TOLERANCE = {torch.float32: 2e-5, torch.float64: 1e-9}


class Vetter:
    """Probes only one of each set of layers that are built alike."""

    def __init__(self, twin: type[Twin]) -> None:
        self.twin = twin
        self._verdicts: dict[str, str | None] = {}

    def objection(self, layer: nn.Module) -> str | None:
        """Return why the twin must not take over this layer, or None if it may."""
        for kind, digest in self.twin.mirrors.items():
            if forward_digest(kind) != digest:
                return f"{kind.__name__}.forward is not the code that the twin was written for"
        for kind in map(plain_class, layer.modules()):
            if kind not in (self.twin.plain, *self.twin.parts):
                return f"it holds a {kind.__name__}"
        if is_hooked(layer):
            return "it is hooked"
        if (build := repr(layer)) not in self._verdicts:
            self._verdicts[build] = self._probe(layer)
        return self._verdicts[build]

    def _probe(self, layer: nn.Module) -> str | None:
        with (
            torch.random.fork_rng(devices=[]),
            torch.inference_mode(False),
            torch.autocast("cpu", enabled=False),
        ):
            torch.default_generator.manual_seed(0)
            try:
                copy = _with_random_weights(layer)
                self.twin.take_over(copy)
                agree = all(_agree(copy, inputs) for inputs in copy.examples())
            except Exception as error:  # a changed layer can raise anything
                return f"a small probe of the two raised {error!r}"
        return None if agree else "the two disagree on a small probe"


def forward_digest(kind: type[nn.Module]) -> str | None:
    """Return a short hash of the source of a class's ``forward``, or None if it has no source."""
    code = getattr(kind.forward, "__code__", None)  # of the wrapper, if it has been wrapped
    return code and _digest(code)


@cache
def _digest(code: CodeType) -> str | None:
    try:
        return hashlib.sha256(inspect.getsource(code).encode()).hexdigest()[:8]
    except OSError:
        return None


def _with_random_weights(layer: nn.Module) -> Any:
    """Return a copy in which every weight counts: a fresh layer scale of 1e-6 would hide all."""
    copy = deepcopy(layer)
    for weight in copy.parameters():
        bound = (weight[0].numel() / 3) ** -0.5
        weight.requires_grad_(False).uniform_(-bound, bound).requires_grad_()
    return copy


def _agree(copy: Any, inputs: tuple[Any, ...]) -> bool:
    x = inputs[0]
    copy.to(x.dtype).train(x.requires_grad)

    def outcome(forward: Any) -> list[Tensor]:
        torch.default_generator.manual_seed(0)
        with torch.set_grad_enabled(x.requires_grad):
            y = forward(copy, *inputs)
            if not x.requires_grad:
                return [y]
            loss = (y * torch.randn(y.shape, dtype=y.dtype)).sum()
            return [y, *torch.autograd.grad(loss, [x, *copy.parameters()])]

    return all(
        ours.shape == wanted.shape and (ours - wanted).norm() <= _TOLERANCE[x.dtype] * wanted.norm()
        for ours, wanted in zip(outcome(type(copy).fast), outcome(copy.plain.forward), strict=True)
    )
