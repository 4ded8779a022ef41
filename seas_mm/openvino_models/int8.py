"""Run the default detector's convolutions in 8-bit integers, on an x86 CPU."""

import hashlib
import platform
from typing import Any

import numpy as np

from seas_mm.compat.telemetry import import_openvino
from seas_mm.openvino_models import zoo
from seas_mm.openvino_models.runtime import Network

# The largest input of each convolution in turn, with a minus where inputs may be negative.
# One with 0 stays in float32. They come from random drawings: see benchmarks/int8_ranges.py.
_RANGES = """
    1 2.24 1.78 4.67 -5.83 3.55 3.64 -3.75 1.35 2.82 -4.62 2.02 2.34 -1.76 0.984 1.45 -2.04
    0.719 1.29 -2.74 0.83 2.05 -1.31 0.733 1.08 -1.47 0.621 0.855 -1.54 0.493 0.915 -1.68 0.551
    1.48 -0.671 0.517 1.48 -1.38 0.648 1.17 0 0 -2.96 0.378 0.706 -0.409 0.419 0.225 -0.45 0.293
    0.316 -0.608 0.384 0.302 0 0 0 0 0 0
"""


def can_quantise(network: Network) -> bool:
    hashes = [hashlib.sha384(content).hexdigest() for content in (network.graph, network.weights)]
    is_default = hashes == [file.sha384 for file in zoo.files_of(zoo.DETECTOR)]
    return is_default and platform.machine().lower() in ("x86_64", "amd64")


def convolutions_of(model: Any) -> list[Any]:
    return [op for op in model.get_ordered_ops() if op.get_type_name().endswith("Convolution")]


def quantise(model: Any) -> None:
    """Mark where numbers are rounded. OpenVINO then computes in integers between the marks."""
    ops = import_openvino().opset13
    for convolution, reach in zip(convolutions_of(model), map(float, _RANGES.split()), strict=True):
        if not reach:
            continue
        source = convolution.input_value(0)
        if source.node.get_type_name() != "FakeQuantize":
            low, high = np.float32(min(reach, 0) * 128 / 127), np.float32(abs(reach))
            readers = source.get_target_inputs()
            mark = ops.fake_quantize(source, low, high, low, high, 256).output(0)
            for reader in readers:
                reader.replace_source_output(mark)
        weights = _constant(convolution.input_value(1))
        limits = np.abs(weights).max(tuple(range(1, weights.ndim)), keepdims=True) + 1e-9
        if convolution.get_type_name() == "Convolution":  # depthwise ones sum in 32 bits
            limits *= 127 / 64  # without VNNI, a sum of two products of full bytes overflows
        rounded = ops.fake_quantize(weights, -limits, limits, -limits, limits, 255)
        convolution.input(1).replace_source_output(rounded.output(0))
    model.validate_nodes_and_infer_types()


def _constant(output: Any) -> np.ndarray:
    """Return weights, which the file holds as float16 and converts."""
    return output.node.input_value(0).node.data.astype(np.float32).reshape(list(output.shape))
