"""A re-identification model in ONNX, as torchreid and FastReID export it, as an embedder."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from mmdet.registry import MODELS
from torch import Tensor

from seas_mm.compat.installation import require_extra
from seas_mm.compat.onnx_runtime import spell_out_normalisations
from seas_mm.errors import InputError, one_line
from seas_mm.models.two_step.crop_embedder import CropEmbedder
from seas_mm.models.two_step.held_files import HoldsFiles

_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}


@MODELS.register_module()
class OnnxEmbedder(HoldsFiles, CropEmbedder):
    """Runs a graph from (N, 3, H, W) crops to vectors, on the CPU."""

    derived = "_session", "embed_dims"

    def __init__(
        self, size: Sequence[int], mean: Sequence[float], std: Sequence[float], bgr: bool = False
    ) -> None:
        require_extra("export", "onnx", "onnxruntime")
        super().__init__(size, mean, std, bgr)
        self.hold("graph")

    @cached_property
    def embed_dims(self) -> int:  # type: ignore[override]
        return self(torch.zeros(1, 3, *self.size)).shape[1]

    def forward(self, crops: Tensor) -> Tensor:
        (wanted,) = self._session.get_inputs()
        given = crops.cpu().numpy().astype(_TYPES[wanted.type], order="C")
        # Exporters fix the batch size by default, so the last batch is filled up.
        step = wanted.shape[0] if isinstance(wanted.shape[0], int) else len(given)
        filled = np.resize(given, (-(-len(given) // step) * step, *given.shape[1:]))
        vectors = [
            self._session.run(None, {wanted.name: batch})[0].reshape(step, -1)
            for batch in np.split(filled, len(filled) // step)
        ]
        return torch.from_numpy(np.concatenate(vectors)[: len(given)]).to(crops.device)

    @cached_property
    def _session(self) -> Any:
        import onnx
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        graph, options = self.held("graph"), onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.log_severity_level = 3  # a real export gets a warning for each unused weight
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            if any(map(_is_external, _messages(model := onnx.load_from_string(graph)))):
                raise ValueError("it refers to other files")
            spell_out_normalisations(model)
            graph = model.SerializeToString()
            session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base
            raise InputError(one_line("the ONNX graph cannot be run", error)) from error
        inputs, shape = session.get_inputs(), (3, *self.size)
        if (
            len(inputs) != 1
            or inputs[0].type not in _TYPES
            or not _fits(inputs[0].shape[1:], shape)
        ):
            stated = ", ".join(f"{one.type} {one.shape}" for one in inputs)
            raise InputError(
                f"the ONNX graph takes {stated}, but the embedder's size gives floats of {shape}"
            )
        return session


def _fits(stated: Sequence[int | str | None], shape: Sequence[int]) -> bool:
    return len(stated) == len(shape) and all(
        size == wanted or not isinstance(size, int)
        for size, wanted in zip(stated, shape, strict=True)
    )


def _messages(message: Any) -> Any:
    """Yield a protobuf message, and all within it."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _messages(part)


def _is_external(message: Any) -> bool:
    return bool(getattr(message, "external_data", None))
