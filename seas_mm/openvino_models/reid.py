"""Describe people's crops with a re-identification network."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from seas_mm.boxes import cut_out
from seas_mm.errors import InputError
from seas_mm.limits import check_crop_format
from seas_mm.openvino_models.runtime import (
    Compiled,
    Device,
    Network,
    taking_pixels,
    workers,
)


class CropFormat(NamedTuple):
    """What the network takes. The fields are those of a ``CropEmbedder``."""

    size: Sequence[int] = (256, 128)
    mean: Sequence[float] = (0, 0, 0)
    std: Sequence[float] = (1, 1, 1)
    bgr: bool = True


class Reid:
    """Each crop is a request of its own, so its vector never depends on the others."""

    def __init__(self, network: Network, crops: CropFormat, device: Device) -> None:
        check_crop_format(crops.size, crops.mean, crops.std)
        self.network, self.crops = network, crops
        height, width = map(int, crops.size)
        self._size, model = (width, height), network.model()
        stated = list(model.input().partial_shape)[2:]
        sides = zip(stated, (height, width), strict=True)
        if any(side.is_static and side.get_length() != own for side, own in sides):
            raise InputError(
                f"{network.name}: takes crops of {stated[0]} by {stated[1]}, but the embedder's "
                f"size is {height} by {width}"
            )
        with network.naming_faults():
            steps = taking_pixels(model, self._size)
            normalising = steps.input().preprocess()
            normalising.mean(list(map(float, crops.mean))[::-1])
            normalising.scale(list(map(float, crops.std))[::-1])
            if not crops.bgr:
                normalising.reverse_channels()
            model = steps.build()
            shape = list(model.output(0).shape)
        self.embed_dims = int(max(shape, default=0))
        if self.embed_dims != np.prod(shape):
            raise InputError(f"{network.name}: gives {shape} for a crop, and not one vector")
        self._compiled = Compiled(network, model, device)

    def __call__(self, pixels: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """Return the unit vectors of boxes in a BGR picture."""
        vectors = list(workers().map(partial(self._vector, pixels), boxes))
        return np.array(vectors, np.float32).reshape(-1, self.embed_dims)

    def _vector(self, pixels: np.ndarray, box: np.ndarray) -> np.ndarray:
        vector = self._compiled(cut_out(pixels, box), self._size).ravel()
        return vector / max(np.linalg.norm(vector), 1e-12)
