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
from seas_mm.inference.openvino_pair import OpenVINOPair
from seas_mm.inference.two_step import TwoStepEmbedder
from seas_mm.openvino_models.archive import Pair


def load(
    source: str | Path | ModelConfig,
    device: Any,
    precision: str | None,
    scale: Sequence[int] | None,
    is_proven: bool,
) -> Embedder:
    """A config's model is tried on a blank picture, unless it ``is_proven``."""
    if not isinstance(source, ModelConfig):
        checkpoint = Checkpoint.read(source)
        kind = TwoStepEmbedder if checkpoint.model.get("type") == "TwoStep" else OneStepEmbedder
        return kind(checkpoint, device, precision, scale)
    config = load_config(source.name)
    if _is_all_openvino(config):
        return _as_pair(TwoStepEmbedder(assemble(config), "cpu"), device, precision, scale)
    device = find_device(device)  # fails before any download
    model = TwoStepEmbedder(assemble(config), device, precision, scale)
    if not is_proven:
        model.try_out()
    return model


def _is_all_openvino(config: Any) -> bool:
    slots = (config.get("model", {}).get(slot) or {} for slot in ("detector", "embedder"))
    return [slot.get("type") for slot in slots] == ["OpenVINODetector", "OpenVINOEmbedder"]


def _as_pair(
    both: TwoStepEmbedder, device: Any, precision: str | None, scale: Sequence[int] | None
) -> Embedder:
    """Take the networks out of torch's model, so that an index of them needs no torch."""
    detector, embedder = both.model.detector, both.model.embedder
    pair = Pair(detector.network, embedder.network, detector.thresholds, embedder.crops)
    return OpenVINOPair(pair, both.name, device, precision, scale or both.scale)
