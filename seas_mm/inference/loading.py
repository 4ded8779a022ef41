"""From a checkpoint file or a two-step config to the ``Embedder`` that runs it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import seas_mm.plugin  # noqa: F401
from seas_mm.checkpoints.checkpoint import Checkpoint
from seas_mm.checkpoints.two_step import assemble
from seas_mm.configs import load_config
from seas_mm.inference.embedder import Embedder, ModelConfig
from seas_mm.inference.network import find_device
from seas_mm.inference.one_step import OneStepEmbedder
from seas_mm.inference.two_step import TwoStepEmbedder


def load(
    source: str | Path | ModelConfig,
    device: Any,
    precision: str | None,
    scale: Sequence[int] | None,
) -> Embedder:
    device = find_device(device)  # fails before any download
    if isinstance(source, ModelConfig):
        model = TwoStepEmbedder(assemble(load_config(source.name)), device, precision, scale)
        if source != ModelConfig():
            model.try_out()
        return model
    checkpoint = Checkpoint.read(source)
    kind = TwoStepEmbedder if checkpoint.model.get("type") == "TwoStep" else OneStepEmbedder
    return kind(checkpoint, device, precision, scale)
