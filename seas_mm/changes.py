"""Tell where a camera's picture has visibly changed."""

import cv2
import numpy as np

_SKETCH_SIDE, _MAX_FACTOR = 640, 6
_PATCH = 5  # of the sketch's pixels: about the head and shoulders of the smallest person
_MIN_CHANGE = 10  # of 255, in a patch's mean


def sketch_of(pixels: np.ndarray) -> np.ndarray:
    """Return a small, blurred copy, in which noise is no change."""
    # A whole factor is much the fastest for OpenCV.
    factor = min(round(max(pixels.shape) / _SKETCH_SIDE), _MAX_FACTOR, *pixels.shape[:2])
    zoom = 1 / max(factor, 1)
    small = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return cv2.blur(small, (_PATCH, _PATCH))


def are_alike(a: np.ndarray | None, b: np.ndarray | None) -> bool:
    """Compare two sketches, or the same part of each."""
    if a is None or b is None or a.shape != b.shape:
        return False
    return cv2.norm(a, b, cv2.NORM_INF) < _MIN_CHANGE
