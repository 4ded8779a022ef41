"""mmpretrain's ResNet, cut for SEAS."""

from mmdet.registry import MODELS
from mmpretrain.models.backbones import ResNet
from torch import Tensor, nn

from seas_mm.models.backbones.base import SceneBackbone, Stage
from seas_mm.models.backbones.renaming import rename
from seas_mm.models.layers.norm import BatchNorm

_NAMES = [
    (r"^conv1\.", "stem.0."),
    (r"^bn1\.", "stem.1."),
    *[(rf"^layer{i + 1}\.", f"stages.{i}.blocks.") for i in range(4)],
]


@MODELS.register_module()
class SceneResNet(SceneBackbone):
    """ResNet-18, 34, 50, 101 or 152; ``width`` is that of the stem."""

    def __init__(self, depth: int = 50, width: int = 64, frozen_stages: int = 0) -> None:
        network = ResNet(
            depth, stem_channels=width, base_channels=width, norm_cfg=dict(type=BatchNorm)
        )
        stem = nn.Sequential(network.conv1, network.norm1, network.relu, network.maxpool)
        layers = [getattr(network, name) for name in network.res_layers]
        channels = [layer[-1].out_channels for layer in layers[2:]]
        super().__init__(stem, [Stage(layer) for layer in layers], channels, frozen_stages)

    def translate(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        return {
            rename(key, _NAMES): value
            for key, value in weights.items()
            if not key.startswith(("fc.", "head."))
        }
