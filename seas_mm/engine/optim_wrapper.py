"""Mixed precision on CPU and GPU, with no step on a non-finite gradient."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmdet.registry import OPTIM_WRAPPERS
from mmengine.logging import print_log
from mmengine.optim import OptimWrapper
from torch import Tensor, nn
from torch.optim import Optimizer

from seas_mm.compat.torch_features import HAS_CPU_FLOAT16, grad_scaler
from seas_mm.errors import InputError

_DTYPES = ("float16", "bfloat16", "float32")


@OPTIM_WRAPPERS.register_module()
class SafeAmpOptimWrapper(OptimWrapper):
    """Like MMEngine's ``AmpOptimWrapper``, which refuses CPUs.

    Args:
        dtype: ``float16`` (which on a CPU means float32), ``bfloat16`` or ``float32``.
        loss_scale: options of float16's ``GradScaler``, ``dynamic`` for its defaults, or a number
            that the scale starts at and never exceeds.
        emulate: use float16 and its loss scaler on a CPU too. That is slow, and meant for tests.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        dtype: str = "float16",
        loss_scale: dict | float | str = "dynamic",
        accumulative_counts: int = 1,
        clip_grad: dict | None = None,
        emulate: bool = False,
    ) -> None:
        super().__init__(optimizer, accumulative_counts, clip_grad)
        if dtype not in _DTYPES:
            raise InputError(f"optim_wrapper.dtype is {dtype!r}; choose {', '.join(_DTYPES)}")
        self._parameters = [p for group in optimizer.param_groups for p in group["params"]]
        self.device_type = self._parameters[0].device.type
        if emulate and not HAS_CPU_FLOAT16:
            raise InputError("optim_wrapper.emulate needs torch 2.3 or later")
        if dtype == "float16" and self.device_type != "cuda" and not emulate:
            print_log("float16 needs a CUDA GPU, so training runs in float32.", "current")
            dtype = "float32"
        self.dtype = getattr(torch, dtype)
        options = loss_scale if isinstance(loss_scale, dict) else {}
        if isinstance(loss_scale, int | float):
            options = {"init_scale": float(loss_scale), "growth_interval": 2**31 - 1}
        self.loss_scaler = grad_scaler(self.device_type, dtype == "float16", **options)
        self.gradient_failed = False

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        device = "cuda" if self.device_type == "cuda" else "cpu"
        mixed = self.dtype != torch.float32
        with (
            super().optim_context(model),
            torch.autocast(device, self.dtype if mixed else None, mixed),
        ):
            yield

    def backward(self, loss: Tensor, **options: Any) -> None:
        # A bad loss must spoil the gradient, which is how every rank learns to skip the step.
        spoiler = torch.where(loss.isfinite(), 1.0, torch.nan)
        self.gradient_failed = False
        super().backward(self.loss_scaler.scale(loss * spoiler), **options)

    def step(self, **options: Any) -> None:
        self.loss_scaler.unscale_(self.optimizer)
        norm = None
        if self.clip_grad_kwargs:
            norm = self.clip_func(self._parameters, **self.clip_grad_kwargs)
        if norm is None:
            norm = nn.utils.clip_grad_norm_(self._parameters, torch.inf)
        if math.isfinite(length := float(norm)):
            self.optimizer.step(**options)
            self.message_hub.update_scalar("train/grad_norm", length)
        else:
            # Overflow is routine while the loss scale is finding its level.
            self.gradient_failed = self.loss_scaler.get_scale() <= 1
        self.loss_scaler.update()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"loss_scaler": self.loss_scaler.state_dict()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if scaler := state_dict.pop("loss_scaler", None):
            self.loss_scaler.load_state_dict(scaler)
        # Kernels, and options that the saving torch did not know, belong to this machine.
        for saved, own in zip(state_dict["param_groups"], self.optimizer.param_groups, strict=True):
            saved.update({k: v for k, v in own.items() if k == "fused" or k not in saved})
        super().load_state_dict(state_dict)
