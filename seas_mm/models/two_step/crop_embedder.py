"""What all embedders of crops share."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seas_mm.boxes import cut_out
from seas_mm.errors import InputError
from seas_mm.limits import check_crop_format

_CROPS_AT_ONCE = 32


class CropEmbedder(nn.Module):
    """A subclass has ``embed_dims``, and a ``forward`` from (N, 3, H, W) crops to (N, D).

    Args:
        size: the (height, width) that crops are stretched to.
        mean, std: of red, green and blue, on the scale of 0 to 255.
        bgr: whether the network takes blue first. ``mean`` and ``std`` keep their order.
    """

    embed_dims: int
    mean: Tensor
    std: Tensor

    def __init__(
        self, size: Sequence[int], mean: Sequence[float], std: Sequence[float], bgr: bool = False
    ) -> None:
        super().__init__()
        check_crop_format(size, mean, std)
        self.bgr = bgr
        self.size = int(size[0]), int(size[1])
        for name, values in (("mean", mean), ("std", std)):
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32)[:, None, None])

    def embed(self, pixels: np.ndarray, boxes: np.ndarray) -> Tensor:
        """Return the unit vectors of boxes in a BGR picture."""
        vectors = [self.mean.new_zeros(0, self.embed_dims)]
        for start in range(0, len(boxes), _CROPS_AT_ONCE):
            crops = [self._crop(pixels, box) for box in boxes[start : start + _CROPS_AT_ONCE]]
            batch = torch.from_numpy(np.stack(crops)).to(self.mean.device).permute(0, 3, 1, 2)
            batch = (batch - self.mean) / self.std
            vectors.append(self(batch.flip(1) if self.bgr else batch).float())
        if not (joined := torch.cat(vectors)).isfinite().all():
            raise InputError("the embedder's output is not finite; check its mean, std and weights")
        return functional.normalize(joined)

    def _crop(self, pixels: np.ndarray, box: np.ndarray) -> np.ndarray:
        crop = cut_out(pixels, box)
        method = cv2.INTER_AREA if len(crop) > self.size[0] else cv2.INTER_CUBIC
        return cv2.resize(crop, self.size[::-1], interpolation=method)[..., ::-1]
