"""What the embedders of all checkpoints share: the pipeline, the device and the identity."""

import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmdet.registry import TRANSFORMS
from mmdet.structures import DetDataSample
from mmengine.dataset import Compose, pseudo_collate
from mmengine.registry import DefaultScope

import seas_mm.plugin  # noqa: F401
from seas_mm.backends.acceleration import accelerate
from seas_mm.checkpoints.checkpoint import Checkpoint
from seas_mm.datasets.demo_mark import MARK, is_from_demo
from seas_mm.errors import InputError
from seas_mm.inference.embedder import People
from seas_mm.inference.identity import identity_of
from seas_mm.limits import checked_scale

_GPU_BATCH = 8


class NetworkEmbedder:
    """The arguments are those of ``PersonSearchInferencer``. Subclasses add ``embed_crop``."""

    needs_scene = True

    def __init__(
        self,
        checkpoint: str | Path | Checkpoint,
        device: str | torch.device | None = None,
        precision: str | None = None,
        scale: Sequence[int] | None = None,
    ) -> None:
        if not isinstance(checkpoint, Checkpoint):
            checkpoint = Checkpoint.read(checkpoint)
        self.name, self.checkpoint = str(checkpoint.path), checkpoint
        in_demo_folder = (checkpoint.path.parent / MARK).exists()  # tells where a header does not
        self._must_warn = checkpoint.header.get("knows_only_demo", in_demo_folder)
        self.device = find_device(device)
        self.model: Any = self.checkpoint.build().to(self.device)
        accelerate(self.model, precision)
        self.embed_dims: int = self.model.embed_dims
        self.on_cpu = self.device.type == "cpu"
        self.batch_size = _GPU_BATCH if self.device.type == "cuda" else 1
        # Pictures arrive decoded, and without annotations.
        steps = [dict(s) for s in self.checkpoint.test_pipeline if not s["type"].startswith("Load")]
        resize = next((step for step in steps if "scale" in step), None)
        if scale is not None:
            if resize is None:
                raise InputError(f"{self.name}: its pipeline does not resize, so it has no scale")
            resize["scale"] = scale
        self.scale: tuple[int, int] | None = None
        if resize:
            self.scale = resize["scale"] = checked_scale(resize["scale"])
        self._steps = steps
        with DefaultScope.overwrite_default_scope("mmdet"):
            self._pipeline = Compose([TRANSFORMS.build(step) for step in steps])

    @cached_property
    def identity(self) -> str:
        return identity_of(self.checkpoint, self._steps)

    @property
    def scene_size(self) -> tuple[int, int]:
        """The width and height of a picture that needs no resizing."""
        return self.scale or (1024, 576)

    def prepare(self, pixels: np.ndarray, name: str) -> dict[str, Any]:
        if self._must_warn and not is_from_demo(name):
            self._must_warn = False
            logging.getLogger("seas_mm").warning(
                f"{self.name} is the demo's model: it knows drawn figures and no real people. "
                "For real footage, make an index without --checkpoint."
            )
        shape = pixels.shape[:2]
        if self.scale and min(shape) * max(self.scale) < max(shape):
            raise InputError(f"{name}: {shape[1]}x{shape[0]} is too narrow to search")
        return self._pipeline(dict(img=pixels, img_path=None, img_shape=shape, ori_shape=shape))

    def detect(self, prepared: Sequence[dict[str, Any]]) -> list[People]:
        return [_people(sample) for sample in self._run(prepared)]

    def embed_boxes(self, prepared: dict[str, Any], boxes: np.ndarray) -> np.ndarray:
        sample = prepared["data_samples"].clone()
        sample.set_metainfo({"query_boxes": boxes, "detect": False})
        return self._run([prepared | {"data_samples": sample}])[0].pred_queries.embeddings.numpy()

    def save(self, path: Path) -> None:
        self.checkpoint.publish(path)

    def _run(self, prepared: Sequence[dict[str, Any]]) -> list[DetDataSample]:
        with torch.no_grad():
            return [sample.cpu() for sample in self.model.test_step(pseudo_collate(prepared))]


def _people(sample: DetDataSample) -> People:
    found = sample.pred_instances
    return People(
        found.bboxes.numpy(), found.scores.numpy(), found.embeddings.numpy(), sample.metainfo
    )


def find_device(name: str | torch.device | None) -> torch.device:
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
    except RuntimeError as error:
        raise InputError(
            f"the device is {name!r}; this model runs in torch, so choose cpu, cuda or cuda:N"
        ) from error
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"there is no {device}: torch sees {torch.cuda.device_count()} GPUs")
    return device
