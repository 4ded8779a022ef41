"""A stand-in for ``mmcv._ext``, without which ``mmdet.models`` cannot be imported.

NMS and RoIAlign go to torchvision. This module imports no library until an op is called.
"""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NoReturn

EXTENSION = "mmcv._ext"


def has_compiled_ops() -> bool:
    """Tell whether the installed mmcv carries its own extension."""
    mmcv = find_spec("mmcv")
    folders = list(mmcv.submodule_search_locations or []) if mmcv else []
    return PathFinder.find_spec(EXTENSION, folders) is not None


def provide_missing_ops() -> None:
    """Register the stand-in, unless mmcv has compiled ops."""
    if EXTENSION not in sys.modules and not has_compiled_ops():
        sys.modules[EXTENSION] = _TorchvisionOps()


class _TorchvisionOps(ModuleType):
    def __init__(self) -> None:
        super().__init__(EXTENSION)
        self.__spec__ = ModuleSpec(EXTENSION, loader=None)

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("__"):
            raise AttributeError(name)

        def unavailable(*args: Any, **kwargs: Any) -> NoReturn:
            raise NotImplementedError(
                f"the op {name!r} needs an mmcv with compiled ops; "
                "with mmcv-lite, seas_mm provides only NMS and average RoIAlign"
            )

        return unavailable

    def nms(self, boxes: Any, scores: Any, iou_threshold: float, offset: int) -> Any:
        from torchvision.ops import nms

        grown = boxes.float() + boxes.new_tensor([0, 0, offset, offset])
        return nms(grown, scores.float(), iou_threshold)

    def roi_align_forward(
        self, features: Any, rois: Any, output: Any, *argmax: Any, **options: Any
    ) -> None:
        from torchvision.ops import roi_align

        if options["pool_mode"] != 1:
            self.max_roi_align()
        size = options["aligned_height"], options["aligned_width"]
        scale, ratio = options["spatial_scale"], options["sampling_ratio"]
        output.copy_(roi_align(features, rois, size, scale, ratio, options["aligned"]))

    def roi_align_backward(
        self, gradient: Any, rois: Any, _y: Any, _x: Any, result: Any, **options: Any
    ) -> None:
        import torch

        # RoIAlign is linear, so its gradient is the same at any input.
        with torch.enable_grad():
            features = torch.zeros_like(result, requires_grad=True)
            output = torch.empty_like(gradient)
            self.roi_align_forward(features, rois, output, **options)
            result.copy_(torch.autograd.grad(output, features, gradient)[0])
