"""Read and compile OpenVINO's networks, and run them from many threads."""

import os
import re
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from seas_mm.compat.telemetry import import_openvino
from seas_mm.errors import InputError

MAX_BYTES = 2 << 30
ANY_SIZE = -1, -1
_DEVICES = {"cpu": "CPU", "intel-gpu": "GPU", "intel-npu": "NPU"}


class Network(NamedTuple):
    """The contents of an ``.xml`` file and of its ``.bin``. Messages call it by its ``name``."""

    name: str
    graph: bytes
    weights: bytes

    @classmethod
    def read(cls, path: Path) -> "Network":
        if path.suffix.lower() != ".xml":
            raise InputError(f"{path}: not an OpenVINO network; name its .xml file")
        files = path, path.with_suffix(".BIN" if path.suffix.isupper() else ".bin")
        for file in files:
            if not file.is_file():
                raise InputError(f"{file}: no such file; a network is an .xml and a .bin beside it")
            if file.stat().st_size > MAX_BYTES:
                raise InputError(f"{file}: over the limit of {MAX_BYTES >> 30} GB")
        return cls(str(path), *(file.read_bytes() for file in files))

    def model(self) -> Any:
        """Return a new ``openvino.Model``, which takes one batch of pictures."""
        openvino = import_openvino()
        # Other formats that OpenVINO reads, such as ONNX, can name further files.
        if not re.match(rb"\s*(<\?xml[^>]*>\s*)?<net\s", self.graph):
            raise InputError(f"{self.name}: not an OpenVINO network")
        with self.naming_faults():
            model = _core().read_model(self.graph, self.weights)
        shapes = [port.partial_shape for port in model.inputs]
        if len(shapes) != 1 or not shapes[0].compatible(openvino.PartialShape([-1, 3, -1, -1])):
            raise InputError(f"{self.name}: takes {shapes}, and not pictures of (N, 3, H, W)")
        return model

    @contextmanager
    def naming_faults(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            lines = [line for line in str(error).splitlines() if line.strip()] or [""]
            raise InputError(f"{self.name}: OpenVINO cannot run it ({lines[-1][:200]})") from error


class Device(NamedTuple):
    """``name`` is OpenVINO's. Unless ``is_exact``, a network may run in fewer bits than 32."""

    name: str = "CPU"
    is_exact: bool = True

    @classmethod
    def named(cls, device: str, is_exact: bool) -> "Device":
        kind, _, number = device.partition(":")
        if kind not in _DEVICES:
            raise InputError(f"OpenVINO has no {device}; choose {', '.join(_DEVICES)}")
        if kind == "cpu":
            return cls("CPU", is_exact)
        present = devices()
        own = [name for name in present if name.partition(".")[0] == _DEVICES[kind]]
        if int(number or 0) >= len(own):
            raise InputError(
                f"there is no {device}: OpenVINO sees {', '.join(present)}; is Intel's driver "
                "installed?"
            )
        return cls(own[int(number or 0)], is_exact)

    def settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {"PERFORMANCE_HINT": "THROUGHPUT"}
        if self.is_exact or self.name == "CPU":  # some CPUs would round to bfloat16
            settings["INFERENCE_PRECISION_HINT"] = "f32"
        if self.name == "CPU":
            # Small networks run fastest with one request on each core. Unpinned threads let
            # two networks, and other programs, share those cores.
            count = cores()
            settings |= dict(NUM_STREAMS=count, INFERENCE_NUM_THREADS=count)
            settings["ENABLE_CPU_PINNING"] = False
        return settings


class Compiled:
    """A network of pictures. Each thread that calls it has its own request."""

    def __init__(self, network: Network, model: Any, device: Device) -> None:
        self._network, self._own = network, threading.local()
        with network.naming_faults():
            self._compiled = _core().compile_model(model, device.name, device.settings())

    def __call__(self, picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """Stretch a picture to a width and a height, and return the network's first output."""
        own = self._own
        with self._network.naming_faults():
            if not hasattr(own, "request"):
                own.request = self._compiled.create_infer_request()
            given = own.request.get_input_tensor()
            given.shape = [1, size[1], size[0], 3]
            _stretch(picture, given.data[0])
            own.request.start_async()
            own.request.wait()
            outputs = [tensor.data for tensor in own.request.output_tensors]
        if not all(np.isfinite(output).all() for output in outputs):
            raise InputError(
                f"{self._network.name}: its output is not finite; try --precision fp32"
            )
        return outputs[0].copy()


def _stretch(pixels: np.ndarray, target: np.ndarray) -> None:
    height, width = target.shape[:2]
    # Halving is quick, and leaves the last step too small to skip pixels.
    while pixels.shape[1] > 2.5 * width and pixels.shape[0] > 2.5 * height:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    cv2.resize(pixels, (width, height), target)


def taking_pixels(model: Any, size: tuple[int, int]) -> Any:
    """Return a ``PrePostProcessor`` that feeds it one uint8 picture of this width and height."""
    openvino = import_openvino()
    model.reshape([1, 3, size[1], size[0]])
    steps = openvino.preprocess.PrePostProcessor(model)
    steps.input().tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
    steps.input().model().set_layout(openvino.Layout("NCHW"))
    steps.input().preprocess().convert_element_type(openvino.Type.f32)
    return steps


def devices() -> list[str]:
    """List what OpenVINO can run on here, by its own names."""
    return _core().available_devices


def cores() -> int:
    """Count the cores that this process may use. ``OMP_NUM_THREADS`` lowers that."""
    has_affinity = hasattr(os, "sched_getaffinity")
    count = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(count, int(limit) or count) if limit.isdecimal() else count


@cache
def workers() -> ThreadPoolExecutor:
    """Return the threads that feed networks. No task of theirs may wait for another.

    There are more than cores, so that a core finds its next request waiting.
    """
    return ThreadPoolExecutor(cores() + 1, "seas-openvino")


@cache
def _core() -> Any:
    return import_openvino().Core()
