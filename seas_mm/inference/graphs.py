"""The model as plain functions of tensors, which can be traced at one image size."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from seas_mm.models import JointSearch
from seas_mm.models.rpn import plain_proposals


class EmbedGraph(nn.Module):
    """From an (H, W, 3) BGR uint8 image and (N, 4) boxes to (N, D) unit vectors."""

    def __init__(self, model: Any, size: tuple[int, int]) -> None:
        super().__init__()
        self.model = model
        self.width, self.height = size
        for module in model.modules():
            if isinstance(pool := getattr(module, "pool", None), nn.AdaptiveMaxPool2d):
                module.pool = _UnrolledPool(pool)
            if hasattr(module, "window_reverse"):
                module.window_reverse = _joined_windows

    def forward(self, image: Tensor, boxes: Tensor) -> Any:
        return self.embed(self.maps(image), boxes)

    def maps(self, image: Tensor) -> list[Tensor]:
        settings = self.model.data_preprocessor
        x = image.permute(2, 0, 1).float()
        x = ((x[[2, 1, 0]] if settings._channel_conversion else x) - settings.mean) / settings.std
        padding = -self.width % settings.pad_size_divisor, -self.height % settings.pad_size_divisor
        return self.model.extract_maps(functional.pad(x[None], (0, padding[0], 0, padding[1])))

    def embed(self, maps: list[Tensor], boxes: Tensor) -> Tensor:
        padded = [_never_empty(boxes)]
        return self.model.with_stripes(self.model.reid_head(maps[-1], padded)[1], maps, padded)[1:]


class DetectGraph(EmbedGraph):
    """From an image to boxes, scores and vectors."""

    def forward(self, image: Tensor) -> Any:  # type: ignore[override]
        model, maps = self.model, self.maps(image)
        scene_map = maps[-1]
        head, scores, shapes = model.detection_head, None, [(self.height, self.width)]
        outputs = model.rpn_outputs(scene_map)
        (boxes,) = plain_proposals(model.rpn_head, outputs, shapes, model.test_cfg.rpn)
        if head is not None:
            logits, deltas = head(scene_map, functional.pad(_never_empty(boxes), (1, 0)))
            ((boxes, scores),) = head.select([boxes], logits[1:], deltas[1:], shapes)
        if isinstance(model, JointSearch):
            _, *judged = model.reid_head.judge(scene_map, [_never_empty(boxes)])
            found = model.reid_head.select([boxes], scores, *(x[1:] for x in judged), shapes)
            boxes, scores, vectors = found[0]
            padded = functional.pad(vectors, (0, 0, 1, 0))
            return boxes, scores, model.with_stripes(padded, maps, [_never_empty(boxes)])[1:]
        return boxes, scores, self.embed(maps, boxes)


def _never_empty(boxes: Tensor) -> Tensor:
    """Put a spare box first: ONNX reads a length of 0 in a reshape as "keep"."""
    return torch.cat([torch.tensor([[0.0, 0.0, 16.0, 16.0]]), boxes])


def _joined_windows(windows: Tensor, height: int, width: int, *_: int) -> Tensor:
    """In OpenMMLab's Swin this step counts the boxes in Python, which tracing freezes."""
    size, channels = int(windows.shape[1]), int(windows.shape[3])
    grid = windows.reshape(-1, height // size, width // size, size, size, channels)
    return grid.transpose(2, 3).reshape(-1, height, width, channels)


class _UnrolledPool(nn.Module):
    """Adaptive max pooling, which ONNX has only where the sizes divide."""

    def __init__(self, pool: Any) -> None:
        super().__init__()
        self.bins = pool.output_size

    def forward(self, x: Tensor) -> Tensor:
        for axis in (2, 3):
            size = int(x.shape[axis])
            edges = [
                (i * size // self.bins, math.ceil((i + 1) * size / self.bins))
                for i in range(self.bins)
            ]
            x = torch.stack([x.narrow(axis, a, b - a).amax(axis) for a, b in edges], axis)
        return x
