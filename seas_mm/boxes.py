"""Geometry of x1, y1, x2, y2 boxes, in NumPy. Leading axes broadcast."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from seas_mm.errors import InputError


def corners(xywh: ArrayLike) -> np.ndarray:
    """Turn rows of x, y, width, height into (N, 4) float64 corners."""
    boxes = np.array(xywh, dtype=np.float64).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def clip(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Cut boxes to an image of (width, height)."""
    return boxes.clip(0, size * 2)


def cut_out(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Return the pixels that a box touches: at least one."""
    left, top = np.clip(box[:2], 0, np.subtract(image.shape[1::-1], 1)).astype(int)
    right, bottom = np.maximum(np.ceil(box[2:]).astype(int), (left + 1, top + 1))
    return image[top:bottom, left:right]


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


def mostly_shared(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Tell whether over half of the smaller box lies in the other."""
    return intersection(a, b) > 0.5 * np.minimum(area(a), area(b))


def zoom_of(size: Sequence[int], scale: Sequence[int] | None) -> float:
    """Return by how much a picture is enlarged to fit ``scale``."""
    return min(np.divide(sorted(scale), sorted(size))) if scale else 1.0


def checked_boxes(boxes: ArrayLike, size: tuple[int, int], source: object) -> np.ndarray:
    """Return a user's boxes as (N, 4), cut to the image. Refuse one that lies mostly outside."""
    try:
        given = np.atleast_2d(np.asarray(boxes, np.float64))
    except (TypeError, ValueError) as error:
        raise InputError(f"{source}: boxes must be rows of x1, y1, x2, y2") from error
    if not given.size:
        return np.zeros((0, 4))
    if given.shape[1:] != (4,) or not np.isfinite(given).all():
        raise InputError(f"{source}: boxes must be rows of four finite numbers: x1, y1, x2, y2")
    inside = clip(given, size)
    for box, part in zip(given, inside, strict=True):
        named = f"{source}: the box {','.join(f'{x:g}' for x in box)}"
        if sides(box).min() <= 0:
            raise InputError(f"{named} ends before it starts; give x1,y1,x2,y2, not a size")
        if area(part) < 0.5 * area(box):
            raise InputError(f"{named} lies outside the image of {size[0]}x{size[1]} pixels")
        if sides(part).min() < 1:
            raise InputError(f"{named} is under a pixel wide or high; give pixels, not fractions")
    return inside
