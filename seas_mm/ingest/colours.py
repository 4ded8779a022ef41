"""Describe the colours of a thumbnail, in a way that is the same for every model."""

from functools import lru_cache

import cv2
import numpy as np

_WIDTH, _HEIGHT, _STRIPES = 16, 48, 4


def _shares(bins: np.ndarray) -> np.ndarray:
    """Return each bin's share of each of a byte's values."""
    steps = (np.arange(256).clip(bins[0], bins[-1])[:, None] - bins) / (bins[1] - bins[0])
    weights = np.exp(-0.5 * np.minimum(steps**2, 40))  # tinier numbers are slow to multiply
    return (weights.T / weights.sum(1)).astype(np.float32, order="C")


_LIGHTNESS, _CHROMA = _shares(np.arange(16, 256, 32)), _shares(np.arange(-36, 37, 6) + 128)
# The edges show background.
_ACROSS = np.exp(-0.5 * (np.linspace(-1, 1, _WIDTH, dtype=np.float32) / 0.4) ** 2)
_ACROSS = np.tile(_ACROSS, _HEIGHT // _STRIPES)


@lru_cache(2048)  # joining a file to the next asks again for those at its ends
def colours_of(jpeg: bytes) -> np.ndarray:
    """Return a unit vector: the roots of smooth Lab histograms of four horizontal stripes."""
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    small = cv2.resize(np.asarray(picture), (_WIDTH, _HEIGHT), interpolation=cv2.INTER_AREA)
    lab = np.asarray(cv2.cvtColor(small, cv2.COLOR_BGR2Lab), np.uint8).reshape(_STRIPES, -1, 3)
    lightness = _LIGHTNESS.take(lab[..., 0], 1) * _ACROSS  # by bin, stripe and pixel
    pairs = (lightness[:, None] * _CHROMA.take(lab[..., 1], 1)).reshape(-1, *lab.shape[:2])
    counts = pairs.swapaxes(0, 1) @ _CHROMA.T.take(lab[..., 2], 0)
    return np.sqrt(counts / counts.sum()).ravel()
