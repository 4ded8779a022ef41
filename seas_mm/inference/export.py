"""Write a checkpoint as ONNX, and check it against PyTorch."""

import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from seas_mm.atomic import replacing
from seas_mm.checkpoints.checkpoint import Checkpoint
from seas_mm.compat.installation import require_extra
from seas_mm.compat.torch_features import TRACING_EXPORTER
from seas_mm.errors import InputError
from seas_mm.images import ImageLike, as_image, name_of
from seas_mm.inference.graphs import DetectGraph, EmbedGraph
from seas_mm.inference.inferencer import PersonSearchInferencer
from seas_mm.inference.one_step import OneStepEmbedder
from seas_mm.limits import check_input_size
from seas_mm.paths import check_output_folder

_TOLERANCE = 2e-3


@dataclass
class Export:
    files: list[Path]
    size: tuple[int, int]
    error: float
    """The largest difference from PyTorch in any vector."""


def export_onnx(
    checkpoint: str | Path,
    out: str | Path,
    size: Sequence[int] | None = None,
    image: ImageLike | None = None,
) -> Export:
    """Write ``detect.onnx`` and ``embed.onnx`` into the folder ``out``, if they pass the check.

    Args:
        size: (width, height) of the input. The default is that of ``image`` once resized as the
            checkpoint says, or else the checkpoint's scale.
        image: a picture to check on; the default is noise.
    """
    require_extra("export", "onnx", "onnxruntime")
    check_output_folder(out)
    if size is not None:
        check_input_size(size)
    pixels = None if image is None else as_image(image)
    content = Checkpoint.read(checkpoint)
    if content.model.get("type") == "TwoStep":
        raise InputError(f"{checkpoint}: holds a two-step model; only SEAS models are exported")
    width, height = _input_size(content, size, image)
    reference = OneStepEmbedder(content, "cpu", "fp32", (width, height))
    noise = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
    sample = cv2.resize(noise if pixels is None else pixels, (width, height))
    inputs = {"image": torch.from_numpy(sample), "boxes": torch.tensor([[0.0, 0, 20, 30]] * 2)}
    build = reference.checkpoint.build  # a graph changes its model
    graphs = {
        "detect": _trace(
            DetectGraph(build(), (width, height)),
            inputs,
            ["image"],
            ["boxes", "scores", "embeddings"],
        ),
        "embed": _trace(
            EmbedGraph(build(), (width, height)), inputs, ["image", "boxes"], ["embeddings"]
        ),
    }
    try:
        error = _compare(graphs, PersonSearchInferencer(reference), sample)
    except Exception as fault:  # ONNX Runtime's errors share no base
        cause = str(fault).strip().splitlines()[0]
        raise InputError(f"{checkpoint}: not exported, as ONNX cannot run it: {cause}") from fault
    if not error <= _TOLERANCE:
        raise InputError(f"{checkpoint}: not exported, as ONNX's results differ by {error:.2g}")
    files = [Path(out, f"{name}.onnx") for name in graphs]
    for path, graph in zip(files, graphs.values(), strict=True):
        with replacing(path) as scratch:
            scratch.write_bytes(graph)
    return Export(files, (width, height), error)


def _input_size(checkpoint: Checkpoint, size: Any, image: ImageLike | None) -> Sequence[int]:
    if size is None:
        model = OneStepEmbedder(checkpoint, "cpu", "fp32")
        size = model.scale
        if image is not None:
            size = model.prepare(as_image(image), name_of(image))["data_samples"].img_shape[::-1]
    check_input_size(size)
    return size


def _trace(
    graph: torch.nn.Module, examples: dict[str, Any], inputs: list[str], outputs: list[str]
) -> bytes:
    buffer = io.BytesIO()
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # tracing warns of each fixed size; the check decides
        torch.onnx.export(
            graph.eval(),
            tuple(examples[name] for name in inputs),
            buffer,  # type: ignore[arg-type]
            input_names=inputs,
            output_names=outputs,
            dynamic_axes={name: {0: "people"} for name in inputs[1:] + outputs},
            opset_version=17,
            **TRACING_EXPORTER,
        )
    return buffer.getvalue()


def _compare(
    graphs: dict[str, bytes], reference: PersonSearchInferencer, sample: np.ndarray
) -> float:
    """Return the largest difference, on other images and box counts than were traced."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    detect, embed = (
        onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
        for graph in graphs.values()
    )
    image = np.ascontiguousarray(sample[:, ::-1])
    shares = np.random.default_rng(0).uniform(0, 0.45, (5, 4)) + np.array([0, 0, 0.55, 0.55])
    given = (shares * (image.shape[1::-1] * 2)).astype(np.float32)
    (vectors,) = embed.run(None, {"image": image, "boxes": given})
    error = np.abs(vectors - reference.embed(image, given)).max()
    boxes, _, vectors = detect.run(None, {"image": image})
    wanted = reference(image)[0].pred_instances
    distance = np.abs(boxes[:, None] - wanted.bboxes.numpy()).max(2)
    ours, theirs = np.nonzero(distance < 0.1)
    # Scores within rounding of each other, or of the threshold, may fall either way.
    if len(ours) < 0.98 * max(distance.shape):
        return np.inf
    return float(np.abs(vectors[ours] - wanted.embeddings.numpy()[theirs]).max(initial=error))
