"""What arguments may be. Imports no library, so that a mistake is refused at once."""

import re
from collections.abc import Collection
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from seas_mm.errors import InputError

MAX_COUNT, MAX_MARKS = 10_000, 2_000
ORDERS = ("similarity", "time")
MARGIN, MAX_MARGIN = 3.0, 3600
MIN_SCALE, MAX_SCALE = 32, 8192
MAX_CROP_SIDE = 1024
MIN_FRAMES, CPU_FRAMES, GPU_FRAMES, MAX_FRAMES = 30, 800, 5_000, 20_000
MAX_EPOCHS = 1_000
PRECISIONS = ("auto", "fp32", "bf16", "fp16", "int8")
MODELS = ("openvino", "detr")
DEVICES = "cpu, cuda, cuda:N, intel-gpu, intel-gpu:N or intel-npu"
DETECTORS_TAKEN = (
    "A detector is an MMDetection config with its checkpoint, or an OpenVINODetector with the .xml "
    "of an SSD; Ultralytics and ONNX ones are not taken"
)
_DEVICE = re.compile(r"(cpu|cuda|intel-gpu|intel-npu|mps|xpu|npu|mlu|musa)(:(0|[1-9]\d*))?")
_SIGHTING = re.compile(r"s([0-7][0-9a-f]{15})")


def check_count(name: str, count: int) -> None:
    if not isinstance(count, Integral):
        raise InputError(f"{name} is {count!r}; give a whole number")
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"{name} is {count}; it must lie from 1 to {MAX_COUNT:,}")


def check_question(top_k: int, order: str, ids: list[str]) -> None:
    """``ids`` are those of the sightings that it keeps or rejects."""
    check_count("top-k", top_k)
    if order not in ORDERS:
        raise InputError(f"the order is {order!r}; choose {' or '.join(ORDERS)}")
    if len(ids) > MAX_MARKS:
        raise InputError(f"at most {MAX_MARKS:,} sightings can be kept or rejected")
    for id in ids:
        sighting_number(id)


def sighting_number(id: str) -> int:
    if not (match := _SIGHTING.fullmatch(str(id).strip().lower())):
        raise InputError(
            f"{str(id)[:40]!r} is no sighting's id, which is s and 16 letters or digits, "
            "as seas search and seas browse print it"
        )
    return int(match[1], 16)


def check_margin(margin: float) -> None:
    if not (isinstance(margin, Real) and 0 <= margin <= MAX_MARGIN):
        raise InputError(f"the margin is {margin}; it must lie from 0 to {MAX_MARGIN} seconds")


def check_rate(rate: float) -> None:
    if not (isinstance(rate, Real) and 0 < rate < 1):
        raise InputError(f"the rate is {rate}; give a fraction between 0 and 1, such as 0.05")


def check_adapting(frames: int | None, epochs: int | None) -> None:
    limits = {"frames": (frames, MIN_FRAMES, MAX_FRAMES), "epochs": (epochs, 1, MAX_EPOCHS)}
    for name, (count, low, high) in limits.items():
        if count is not None and not (isinstance(count, Integral) and low <= count <= high):
            raise InputError(f"{name} is {count}; give a whole number from {low} to {high:,}")


def checked_scale(scale: Any) -> tuple[int, int]:
    if not _is_size(scale):
        raise InputError(
            f"the scale is {scale}; give (long side, short side), each {MIN_SCALE} or more"
        )
    if max(scale) > MAX_SCALE:
        raise InputError(f"the scale {scale} is over the limit of {MAX_SCALE} pixels a side")
    return int(scale[0]), int(scale[1])


def check_input_size(size: Any) -> None:
    if not _is_size(size) or max(size) > MAX_SCALE:
        raise InputError(
            f"the size is {size}; give a width and a height from {MIN_SCALE} to {MAX_SCALE}"
        )


def check_model_choice(checkpoint: Any, config: Any, model: Any = None) -> None:
    choices = {"a checkpoint": checkpoint, "a config": config, "a model's name": model}
    if len(given := [name for name, value in choices.items() if value is not None]) > 1:
        raise InputError(f"give {given[0]} or {given[1]}, not both")
    if model not in (None, *MODELS):
        raise InputError(
            f"the model is {model!r}; choose {' or '.join(MODELS)}, or name a file of your own "
            "with --checkpoint or --config"
        )
    if isinstance(checkpoint, str | Path) and Path(checkpoint).suffix == ".py":
        raise InputError(f"{checkpoint}: not a checkpoint; name a two-step config with --config")


def check_crop_format(size: Any, mean: Any, std: Any) -> None:
    """Judge how an embedder's crops are resized and normalised."""
    if not (_are_numbers(size, 2) and 0 < min(size) <= max(size) <= MAX_CROP_SIDE):
        raise InputError(
            f"the embedder's size is {size}; give (height, width), each up to {MAX_CROP_SIDE}"
        )
    if not (_are_numbers(mean, 3) and _are_numbers(std, 3) and min(std) > 0):
        raise InputError("the embedder's mean and std must each be three numbers, std above 0")
    if max(std) < 1:
        raise InputError(
            f"the embedder's std is {std}, but pixels run from 0 to 255: multiply its mean "
            "and std by 255"
        )


def check_two_step_precision(precision: str | None) -> None:
    if precision not in (None, "auto", "fp32"):
        raise InputError(f"a two-step model runs in fp32 or auto, not in {precision}")


def check_model_options(device: Any, precision: str | None, scale: Any) -> None:
    """Refuse what no model could run with, on any machine."""
    if isinstance(device, str) and device and not _DEVICE.fullmatch(device):
        raise InputError(f"the device is {device!r}; choose {DEVICES}")
    if precision not in (None, *PRECISIONS):
        raise InputError(f"precision is {precision!r}; choose {', '.join(PRECISIONS)}")
    if scale is not None:
        checked_scale(scale)


def _are_numbers(values: Any, count: int) -> bool:
    is_listed = isinstance(values, Collection) and len(values) == count
    return is_listed and all(isinstance(value, Real) for value in values)


def _is_size(sides: Any) -> bool:
    try:
        return len(sides) == 2 and all(side >= MIN_SCALE for side in sides)
    except (TypeError, ValueError):
        return False
