"""Describe the colours of a thumbnail, in a way that is the same for every model."""

import cv2
import numpy as np

_WIDTH, _HEIGHT, _STRIPES = 16, 48, 4


def _shares(bins: np.ndarray) -> np.ndarray:
    """Return how each of a byte's values is shared among the bins."""
    steps = (np.arange(256).clip(bins[0], bins[-1])[:, None] - bins) / (bins[1] - bins[0])
    weights = np.exp(-0.5 * np.minimum(steps**2, 40))  # tinier numbers are slow to multiply
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


_LIGHTNESS, _CHROMA = _shares(np.arange(16, 256, 32)), _shares(np.arange(-36, 37, 6) + 128)
# The edges show background.
_ACROSS = np.exp(-0.5 * (np.linspace(-1, 1, _WIDTH, dtype=np.float32) / 0.4) ** 2)
_ACROSS = np.tile(_ACROSS, _HEIGHT // _STRIPES)[:, None]


def colours_of(jpeg: bytes) -> np.ndarray:
    """Return a unit vector: the roots of smooth Lab histograms of four horizontal stripes."""
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    small = cv2.resize(np.asarray(picture), (_WIDTH, _HEIGHT), interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(small, cv2.COLOR_BGR2Lab).reshape(_STRIPES, -1, 3)
    lightness = _LIGHTNESS[lab[..., 0]] * _ACROSS
    pairs = (lightness[..., None] * _CHROMA[lab[..., 1]][..., None, :]).reshape(*lab.shape[:2], -1)
    counts = pairs.transpose(0, 2, 1) @ _CHROMA[lab[..., 2]]
    return np.sqrt(counts / counts.sum()).ravel()
