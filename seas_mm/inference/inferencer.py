"""Detect and embed people with a checkpoint, or with the default model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData
from numpy.typing import ArrayLike

from seas_mm.boxes import checked_boxes
from seas_mm.images import ImageLike, as_image, name_of
from seas_mm.inference.embedder import Embedder, People, default_model, load_embedder, model_source
from seas_mm.limits import check_model_options


class PersonSearchInferencer:
    """Run a model on paths or BGR uint8 arrays. Boxes are x1, y1, x2, y2 in their pixels.

    Args:
        checkpoint: without it, ``config`` and ``model``, the default is used: ``openvino``.
        device: the default is a GPU if there is one, but the CPU for ``openvino``.
        precision: ``fp32`` is the exact model. The default, ``auto``, is the fastest that keeps
            its accuracy; ``bf16``, ``fp16`` and ``int8`` name the number format.
        scale: (long side, short side) that images are fitted to; the default is the model's.
        config: a two-step config, in place of a checkpoint.
        model: or the name of a public model, ``openvino`` or ``detr``.
    """

    def __init__(
        self,
        checkpoint: str | Path | Embedder | None = None,
        device: str | torch.device | None = None,
        precision: str | None = None,
        scale: Sequence[int] | None = None,
        config: str | Path | None = None,
        model: str | None = None,
    ) -> None:
        check_model_options(device, precision, scale)  # before any download
        source = model_source(checkpoint, config, model)
        self.embedder = load_embedder(
            default_model() if source is None else source, device, precision, scale
        )

    def __call__(self, images: ImageLike | Sequence[ImageLike]) -> list[DetDataSample]:
        """Return each image's ``pred_instances``: bboxes, scores, labels and embeddings."""
        items = [images] if isinstance(images, str | Path | np.ndarray) else list(images)
        embedder = self.embedder
        results: list[DetDataSample] = []
        for start in range(0, len(items), embedder.batch_size):
            batch = items[start : start + embedder.batch_size]
            found = embedder.detect([embedder.prepare(as_image(x), name_of(x)) for x in batch])
            results += map(_sample, batch, found)
        return results

    def embed(self, image: ImageLike, boxes: ArrayLike) -> np.ndarray:
        """Return (N, D) unit vectors of the given boxes, each seen within its whole scene."""
        pixels, name = as_image(image), name_of(image)
        prepared = self.embedder.prepare(pixels, name)
        height, width = pixels.shape[:2]
        return self.embedder.embed_boxes(prepared, checked_boxes(boxes, (width, height), name))

    @property
    def identity(self) -> str:
        """A hash of the weights, architecture and preprocessing: equal for comparable vectors."""
        return self.embedder.identity


def _sample(image: ImageLike, people: People) -> DetDataSample:
    path = None if isinstance(image, np.ndarray) else str(image)
    sample = DetDataSample(metainfo=people.metainfo | {"img_path": path})
    sample.pred_instances = InstanceData(
        bboxes=torch.from_numpy(people.boxes),
        scores=torch.from_numpy(people.scores),
        labels=torch.zeros(len(people.boxes), dtype=torch.long),
        embeddings=torch.from_numpy(people.vectors),
    )
    return sample
