"""Run the default detector's convolutions in 8-bit integers, on an x86 CPU."""

import hashlib
import platform
from typing import Any

import numpy as np

from seas_mm.compat.telemetry import import_openvino
from seas_mm.openvino_models import zoo
from seas_mm.openvino_models.runtime import Network

# The largest input of each convolution in turn, with a minus where inputs may be negative.
# They come from random drawings, and benchmarks/int8_ranges.py prints them.
_RANGES = """
    1 1.8 1.43 3.73 -4.66 2.84 2.91 -3 1.08 2.25 -3.69 1.62 1.87 -1.41 0.787 1.16 -1.63 0.575
    1.04 -2.19 0.664 1.64 -1.05 0.587 0.86 -1.18 0.497 0.684 -1.23 0.395 0.732 -1.34 0.441 1.18
    -0.537 0.413 1.18 -1.1 0.519 0.934 -2.37 6.96 -2.37 0.302 0.565 -0.327 0.335 0.18 -0.36
    0.234 0.252 -0.487 0.308 0.241 -0.517 2.19 -2.37 3.18 -0.517 1.1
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
        source = convolution.input_value(0)
        if source.node.get_type_name() != "FakeQuantize":
            low, high = np.float32(min(reach, 0) * 128 / 127), np.float32(abs(reach))
            readers = source.get_target_inputs()
            mark = ops.fake_quantize(source, low, high, low, high, 256).output(0)
            for reader in readers:
                reader.replace_source_output(mark)
        weights = _constant(convolution.input_value(1))
        limits = np.abs(weights).max(tuple(range(1, weights.ndim)), keepdims=True) + 1e-9
        if convolution.get_type_name() == "Convolution":
            limits *= 127 / 64  # without VNNI, sums of two products of full bytes overflow
        rounded = ops.fake_quantize(weights, -limits, limits, -limits, limits, 255)
        convolution.input(1).replace_source_output(rounded.output(0))
    model.validate_nodes_and_infer_types()


def _constant(output: Any) -> np.ndarray:
    """Return weights, which the file holds as float16 and converts."""
    return output.node.input_value(0).node.data.astype(np.float32).reshape(list(output.shape))
