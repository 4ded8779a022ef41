"""Where the time goes, against the rate at which the machine multiplies matrices."""

import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

from seas_mm.compat.cpu import can_fuse
from seas_mm.inference.inferencer import PersonSearchInferencer
from seas_mm.inference.one_step import OneStepEmbedder

_KINDS = {
    "products": ("aten::mm", "aten::addmm", "aten::bmm", "mkldnn::_linear", "mkldnn::_conv"),
    "convolutions": ("aten::mkldnn_convolution", "aten::convolution_backward"),
    "GELU": ("aten::gelu",),
    "norms": ("aten::native_layer_norm", "aten::native_batch_norm"),
}


def _gradient_flops(
    output: torch.Size, _: torch.Size, weight: torch.Size, *args: Any, **__: Any
) -> int:
    """Count a convolution's backward pass. torch's own count ignores groups."""
    of_input, of_weight, _of_bias = args[-1]
    return 2 * output.numel() * weight[1:].numel() * (of_input + of_weight)


def gmac(work: Callable[[], Any]) -> float:
    """Do the work, and return the billions of multiply-adds in its products and convolutions."""
    counts = {torch.ops.aten.convolution_backward: _gradient_flops}
    with (
        FlopCounterMode(display=False, custom_mapping=counts) as counter,
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")  # the counter hooks every layer, so the plain ones run
        work()
    return counter.get_total_flops() / 2e9


def clock() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def matrix_gauges(device: torch.device, dtype: torch.dtype) -> dict[str, Callable[[], float]]:
    """Return for each library a function that runs a large product and gives its GMAC/s."""
    rows = 65536 if device.type == "cuda" else 2304
    x, weight = (torch.randn(n, 1024, device=device, dtype=dtype) for n in (rows, 1024))
    products: dict[str, Callable[[], Any]] = {"torch": partial(functional.linear, x, weight)}
    if device.type == "cpu" and can_fuse(dtype):
        ops, geometry = torch.ops.mkldnn, ([0, 0], [1, 1], [1, 1], 1)
        line = x[None, None].permute(0, 3, 1, 2)
        nothing_after: tuple[Any, ...] = "none", [], ""
        packed = ops._reorder_linear_weight(weight, rows)
        kernel = ops._reorder_convolution_weight(weight[:, :, None, None], *geometry, line.shape)
        products["oneDNN's product"] = partial(
            ops._linear_pointwise, x, packed, None, *nothing_after
        )
        products["oneDNN's convolution"] = partial(
            ops._convolution_pointwise, line, kernel, None, *geometry, *nothing_after
        )
    if device.type == "cpu" and dtype == torch.float32:
        products["numpy"] = partial(np.matmul, x.numpy(), weight.numpy())

    def rate(product: Callable[[], Any]) -> float:
        start = clock()
        product()
        return x.numel() * len(weight) / (clock() - start) / 1e9

    return {library: partial(rate, product) for library, product in products.items()}


def matrix_rate(device: torch.device, dtype: torch.dtype) -> float:
    """Return the best GMAC/s that any library reaches."""
    return max(gauge() for gauge in matrix_gauges(device, dtype).values() for _ in range(15))


def stage_table(embedder: OneStepEmbedder, images: list[Any]) -> str:
    """Return each stage's mean GMAC and seconds an image."""
    model = embedder.model
    stages = {
        "backbone": (model, "extract_feat"),
        "RPN": (model, "propose"),
        "detection head": (model.detection_head, "predict"),
        "re-id": (model.reid_head, "predict"),
    }
    seconds: dict[str, float] = defaultdict(float)
    work: dict[str, float] = defaultdict(float)

    def watched(name: str, function: Callable, *args: Any) -> Any:
        start = clock()
        result = function(*args)
        seconds[name] += (clock() - start) / len(images)
        work[name] += gmac(partial(function, *args)) / len(images)
        return result

    for name, (owner, method) in stages.items():
        setattr(owner, method, partial(watched, name, getattr(owner, method)))
    PersonSearchInferencer(embedder)(images)
    for owner, method in stages.values():
        delattr(owner, method)
    rate = matrix_rate(embedder.device, model.inference_dtype)
    unit = f"GMAC/s in {str(model.inference_dtype).removeprefix('torch.')}"
    return "\n".join(
        f"    {name:<15}{work[name]:5.0f} GMAC {seconds[name]:7.3f} s"
        f"{100 * work[name] / seconds[name] / rate:5.0f}% of {rate:.0f} {unit}"
        for name in stages
    )


def step_table(steps: list[Callable[[], Any]], device: torch.device, dtype: torch.dtype) -> str:
    """Return a training step's GMAC and, on a CPU, the kinds of operation that its time goes to."""
    work, rate = gmac(steps[0]), matrix_rate(device, dtype)
    lines = [f"    {work:.0f} GMAC, or {work / rate:.3f} s at {rate:.0f} GMAC/s"]
    if device.type == "cpu":
        with torch.profiler.profile() as profile, torch.profiler.record_function("step"):
            for step in steps[1:]:
                step()
        times = {event.key: event.self_cpu_time_total for event in profile.key_averages()}
        for kind, names in _KINDS.items():
            own = sum(spent for name, spent in times.items() if name.startswith(names))
            lines.append(f"    {kind:<15}{100 * own / sum(times.values()):3.0f}% of the time")
    return "\n".join(lines)
