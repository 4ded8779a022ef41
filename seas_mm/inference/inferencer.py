"""Detect and embed people with nothing but a checkpoint."""

import hashlib
import json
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
from numpy.typing import ArrayLike

import seas_mm.plugin  # noqa: F401
from seas_mm.backends.acceleration import accelerate
from seas_mm.boxes import checked_boxes
from seas_mm.checkpoints.checkpoint import Checkpoint
from seas_mm.errors import InputError
from seas_mm.images import ImageLike, as_image, name_of

MAX_SCALE = 8192
_GPU_BATCH = 8


class PersonSearchInferencer:
    """Run a checkpoint on paths or BGR uint8 arrays. Boxes are x1, y1, x2, y2 in their pixels.

    Args:
        device: the default is a GPU if there is one.
        precision: ``fp32`` is the exact model. The default, ``auto``, is the fastest that keeps
            its accuracy; ``bf16``, ``fp16`` and ``int8`` name the number format.
        scale: (long side, short side) that images are fitted to; the default is the checkpoint's.
    """

    def __init__(
        self,
        checkpoint: str | Path,
        device: str | torch.device | None = None,
        precision: str | None = None,
        scale: Sequence[int] | None = None,
    ) -> None:
        self.checkpoint = Checkpoint.read(checkpoint)
        self.device = _find_device(device)
        self.model: Any = self.checkpoint.build().to(self.device)
        accelerate(self.model, precision)
        self.embed_dims: int = self.model.reid_head.embed_dims
        self.batch_size = _GPU_BATCH if self.device.type == "cuda" else 1
        # Pictures arrive decoded, and without annotations.
        steps = [dict(s) for s in self.checkpoint.test_pipeline if not s["type"].startswith("Load")]
        resize = next((step for step in steps if "scale" in step), None)
        if scale is not None:
            if resize is None:
                raise InputError(f"{checkpoint}: its pipeline does not resize, so it has no scale")
            resize["scale"] = scale
        self.scale = None
        if resize:
            self.scale = resize["scale"] = _checked_scale(resize["scale"])
        self._steps = steps
        with DefaultScope.overwrite_default_scope("mmdet"):
            self._pipeline = Compose([TRANSFORMS.build(step) for step in steps])

    def __call__(self, images: ImageLike | Sequence[ImageLike]) -> list[DetDataSample]:
        """Return each image's ``pred_instances``: bboxes, scores, labels and embeddings."""
        items = [images] if isinstance(images, str | Path | np.ndarray) else list(images)
        results = []
        for start in range(0, len(items), self.batch_size):
            results += self.run([self.prepare(x) for x in items[start : start + self.batch_size]])
        return results

    def embed(self, image: ImageLike, boxes: ArrayLike) -> np.ndarray:
        """Return (N, D) unit vectors of the given boxes, each seen within its whole scene."""
        pixels = as_image(image)
        prepared = self.prepare(pixels)
        height, width = pixels.shape[:2]
        wanted = checked_boxes(boxes, (width, height), name_of(image))
        prepared["data_samples"].set_metainfo({"query_boxes": wanted, "detect": False})
        return self.run([prepared])[0].pred_queries.embeddings.numpy()

    def prepare(self, image: ImageLike) -> dict[str, Any]:
        """Decode and resize one image. Other threads may do this while ``run`` works."""
        pixels = as_image(image)
        shape = pixels.shape[:2]
        if self.scale and min(shape) * max(self.scale) < max(shape):
            raise InputError(f"{name_of(image)}: {shape[1]}x{shape[0]} is too narrow to search")
        path = None if isinstance(image, np.ndarray) else str(image)
        return self._pipeline(dict(img=pixels, img_path=path, img_shape=shape, ori_shape=shape))

    def run(self, prepared: Sequence[dict[str, Any]]) -> list[DetDataSample]:
        """Run the model on one batch of prepared images; results come back on the CPU."""
        with torch.no_grad():
            return [sample.cpu() for sample in self.model.test_step(pseudo_collate(prepared))]

    @cached_property
    def identity(self) -> str:
        """A hash of the inference weights and the preprocessing: equal for comparable vectors."""
        preprocessing = [self._steps, self.checkpoint.model.get("data_preprocessor")]
        digest = hashlib.sha256(json.dumps(preprocessing, sort_keys=True).encode())
        for name, weight in sorted(self.checkpoint.weights.items()):
            if ".loss_" not in name and not name.endswith("num_batches_tracked"):
                digest.update(name.encode())
                digest.update(weight.float().contiguous().numpy().data)
        return digest.hexdigest()


def _find_device(name: str | torch.device | None) -> torch.device:
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
    except RuntimeError as error:
        raise InputError(f"the device is {name!r}; choose cpu, cuda or cuda:N") from error
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"there is no {device}: torch sees {torch.cuda.device_count()} GPUs")
    return device


def _checked_scale(scale: Any) -> tuple[int, int]:
    sides = np.asarray(scale)
    if sides.shape != (2,) or sides.dtype.kind not in "iuf" or not (sides >= 32).all():
        raise InputError(f"the scale is {scale}; give (long side, short side), each 32 or more")
    if sides.max() > MAX_SCALE:
        raise InputError(f"the scale {scale} is over the limit of {MAX_SCALE} pixels a side")
    return int(sides[0]), int(sides[1])
