"""What SEAS needs of a head on the embedding."""

from mmdet.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor


@MODELS.register_module()
class IdentityHead(BaseModule):
    """Turn embeddings into identity vectors. This base leaves them as they are: SEAS without FMN.

    Args:
        scene_channels: the width of the scene map.
        embed_dims: the width of embeddings and of identity vectors.
    """

    def __init__(self, scene_channels: int, embed_dims: int, init_cfg: dict | None = None) -> None:
        super().__init__(init_cfg)
        self.scene_channels = scene_channels
        self.embed_dims = embed_dims

    def forward(self, embeddings: Tensor, scene_maps: Tensor, counts: list[int]) -> Tensor:
        """Return (N, D) vectors, which the caller scales to unit length.

        Args:
            embeddings: (N, D), image after image. N may be 0.
            scene_maps: (B, C, H, W).
            counts: how many of the N rows each image has.
        """
        return embeddings

    def loss(self, vectors: Tensor, identities: Tensor) -> dict[str, Tensor]:
        """Return this head's own losses, with the same ``loss_*`` keys at every step.

        Args:
            vectors: (N, D) unit vectors of this rank's samples.
            identities: (N,) table rows; -1 is an unlabelled person and -2 background.
        """
        return {}
