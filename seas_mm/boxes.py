"""Geometry of x1, y1, x2, y2 boxes, in NumPy. Leading axes broadcast."""

import numpy as np
from numpy.typing import ArrayLike


def corners(xywh: ArrayLike) -> np.ndarray:
    """Turn rows of x, y, width, height into (N, 4) float64 corners."""
    boxes = np.array(xywh, dtype=np.float64).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def clip(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Cut boxes to an image of (width, height)."""
    return boxes.clip(0, size * 2)


def sides(boxes: np.ndarray) -> np.ndarray:
    """Return widths and heights."""
    return boxes[..., 2:] - boxes[..., :2]


def area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def intersection(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    extent = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0)
    return extent[..., 0] * extent[..., 1]


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return intersection over union; pass ``a[:, None]`` for all pairs."""
    shared = intersection(a, b)
    return shared / np.maximum(area(a) + area(b) - shared, 1e-12)
